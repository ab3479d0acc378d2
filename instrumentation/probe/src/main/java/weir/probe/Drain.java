package weir.probe;

import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/**
 * One worker's part in a drain or a barrier: it keeps the sidecar's request for as long as that is
 * renewed, and reports for how long nothing has been in flight. The engine's side closes the
 * spouts.
 */
public final class Drain {
  private static final long LEASE_NANOS = TimeUnit.SECONDS.toNanos(5);

  /** How far the worker's spouts have got. A worker without any is EMPTY once it is asked. */
  public enum Spouts {
    OPEN,
    /** They are not asked for more tuples. */
    CLOSED,
    /** None is still in a call for tuples. */
    STOPPED,
    /** They are deactivated too, and each of their tuples was acked or has failed. */
    EMPTY
  }

  private final Collection<ExecutorMeter> executors;
  private final int reportField;
  private final Map<ExecutorMeter, IdleWatch> idleWatches = new HashMap<>();
  private DrainRequest request;
  private long renewedAt;
  private boolean ended;
  private boolean offered;
  private Spouts spouts = Spouts.OPEN;
  private boolean wasQuiet;
  private long quietSince;
  private boolean wasIdle;
  private long idleSince;

  Drain(Collection<ExecutorMeter> executors, int reportField) {
    this.executors = executors;
    this.reportField = reportField;
  }

  /** Declares whether the engine's side is there to close the spouts. */
  public synchronized void declareSupport(boolean isOffered) {
    offered = isOffered;
  }

  /** Tells whether the sidecar wants the spouts closed. */
  public synchronized boolean isRequested(long now) {
    return request != null && !ended && now - renewedAt <= LEASE_NANOS;
  }

  /** Ends the request before its lease does, as the restart that it was for has come. */
  public synchronized void end() {
    ended = true;
  }

  /** Takes the state of the spouts. */
  public synchronized void noteSpouts(Spouts state) {
    spouts = state;
  }

  /** Takes the latest request that was read, or null. Reading the same one again renews nothing. */
  synchronized void update(DrainRequest latest, long now) {
    if (latest == null || request != null && latest.serial == request.serial) {
      return;
    }
    if (request == null || latest.id != request.id) {
      wasQuiet = false;
      wasIdle = false;
      ended = false;
    } else if (!isRequested(now)) {
      // The spouts have been open since, so a late renewal must not pass for an unbroken drain.
      ended = true;
    }
    ended |= latest.open;
    request = latest;
    renewedAt = now;
  }

  synchronized boolean isSupported() {
    return offered;
  }

  synchronized void report(Message report, long now) {
    if (!isRequested(now) || spouts == Spouts.OPEN) {
      wasQuiet = false;
      wasIdle = false;
      return;
    }
    boolean boltsIdle = true;
    for (ExecutorMeter executor : executors) {
      // Each must be asked, as it compares with its last answer.
      boltsIdle &=
          executor.isSpout()
              || idleWatches.computeIfAbsent(executor, ExecutorMeter::newIdleWatch).wasIdle();
    }
    boolean quiet = boltsIdle && spouts == Spouts.EMPTY;
    if (quiet && !wasQuiet) {
      quietSince = now;
    }
    wasQuiet = quiet;
    boolean idle = boltsIdle && spouts != Spouts.CLOSED;
    if (idle && !wasIdle) {
      idleSince = now;
    }
    wasIdle = idle;
    report.child(
        reportField,
        new Message()
            .number(Proto.Drain.ID, request.id)
            .ifKnown(Proto.Drain.QUIET_FOR, quiet ? now - quietSince : -1)
            .ifKnown(Proto.Drain.IDLE_FOR, idle ? now - idleSince : -1));
  }
}
