package weir.probe;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAdder;

/**
 * Empties an extra worker before its slot is freed. It takes no tuples for as long as the sidecar
 * renews its request. Once it is empty it stays closed for longer than the scheduler would take,
 * since the sidecar may have asked for the slot and then died.
 */
public final class Retirement {
  private static final long LEASE_NANOS = TimeUnit.SECONDS.toNanos(5);

  /** Twice the time for which the sidecar's request to the scheduler stands. */
  private static final long STAYS_EMPTY_NANOS = TimeUnit.MINUTES.toNanos(2);

  /** Lets the last acks and emits leave the worker. */
  private static final long QUIET_NANOS = TimeUnit.MILLISECONDS.toNanos(300);

  private final long messageTimeout;
  private final LongAdder fromPeers = new LongAdder();
  private final LongAdder unacked = new LongAdder();

  private DrainRequest request;
  private long renewedAt;
  private boolean quiet;
  private long quietSince;
  private boolean empty;
  private long emptySince;
  private long emptiedBy;

  Retirement(long messageTimeoutNanos) {
    messageTimeout = messageTimeoutNanos;
  }

  /** Counts a tuple that a bolt has executed. Any thread may call this. */
  public void executed(boolean cameFromPeer) {
    unacked.increment();
    if (cameFromPeer) {
      fromPeers.increment();
    }
  }

  /** Counts a tuple that a bolt has acked or failed. Any thread may call this. */
  public void answered() {
    unacked.decrement();
  }

  /** Takes the latest request that was read, or null. Reading the same one again renews nothing. */
  synchronized void update(DrainRequest latest, long now) {
    if (latest == null || request != null && latest.serial == request.serial) {
      return;
    }
    if (!isClosed(now) || latest.open && latest.id == emptiedBy) {
      empty = false;
      quiet = false;
    }
    request = latest;
    renewedAt = now;
  }

  synchronized boolean isClosed(long now) {
    if (empty) {
      return now - renewedAt <= STAYS_EMPTY_NANOS;
    }
    return request != null && !request.open && now - renewedAt <= LEASE_NANOS;
  }

  /**
   * Takes the state of a closed worker. The peers' count of what they sent is negative until all of
   * them have stopped. Where tuples were lost on the way or are never acked, the counts never meet,
   * and it takes the message timeout without any work.
   */
  synchronized void observe(long sentByPeers, boolean idle, long now) {
    if (idle && !quiet) {
      quietSince = now;
    }
    quiet = idle;
    boolean accounted = sentByPeers >= 0 && fromPeers.sum() >= sentByPeers && unacked.sum() <= 0;
    if (!empty && quiet && now - quietSince >= (accounted ? QUIET_NANOS : messageTimeout)) {
      empty = true;
      emptySince = now;
      emptiedBy = request.id;
    }
  }

  synchronized void report(Message report, long now) {
    if (isClosed(now)) {
      report.child(
          Proto.Report.RETIREMENT,
          new Message()
              .number(Proto.Drain.ID, request.id)
              .ifKnown(Proto.Drain.QUIET_FOR, empty ? Math.max(0, now - emptySince) : -1));
    }
  }
}
