package weir.probe;

import java.util.concurrent.atomic.AtomicLong;

/** Limits a spout's rate. It never blocks, so the spout goes on receiving acks. */
public final class TokenBucket {
  /** In seconds. A CPU cap can stall a worker for a tenth, which it may then make up for. */
  private static final double MAX_CREDIT = 0.25;

  /** A spout that emits large batches must still be called, to poll and commit. */
  private static final double MAX_DEBT = 10;

  private final AtomicLong emitted = new AtomicLong();
  private final Account account = new Account();
  private volatile long rate;
  private volatile long inFlight;

  /** The rate is for a thousand seconds. Zero is for no limit. */
  void set(long newRate, long newInFlight) {
    rate = newRate;
    inFlight = newInFlight;
  }

  /** Counts a tuple, on any thread. */
  public void emitted() {
    emitted.incrementAndGet();
  }

  /** Tells the executor's thread whether it may ask for more. */
  public boolean admits(long now) {
    double each = rate / 1e3;
    double earned = account.limited ? (now - account.at) / 1e9 * each : 0;
    double credit = account.credit + earned - emitted.getAndSet(0);
    account.credit = Math.min(Math.max(credit, -each * MAX_DEBT), Math.max(1, each * MAX_CREDIT));
    account.at = now;
    account.limited = each > 0;
    return !isClosed();
  }

  /** Tells the executor's thread whether it was last turned away. */
  public boolean isClosed() {
    return account.limited && account.credit <= 0;
  }

  /** Returns the limit that has taken the place of the topology's own, or 0. */
  public long inFlight() {
    return inFlight;
  }

  void report(Message executor) {
    executor.child(
        Proto.Executor.INTAKE,
        new Message().number(Proto.Intake.RATE, rate).number(Proto.Intake.IN_FLIGHT, inFlight));
  }

  private static final class Account {
    boolean limited;
    double credit;
    long at;
  }
}
