package weir.probe;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.ObjLongConsumer;

/**
 * The releases of one stage: when the next is due, and whether each kept its terms. It is for the
 * executor's thread, and works without a probe too.
 */
public final class Cadence {
  private static final int MOST_UNTOLD = 1024;

  private final Terms declared;
  private final ObjLongConsumer<Breach> listener;
  private final Queue<Long> untold = new ConcurrentLinkedQueue<>();
  private final AtomicInteger untoldCount = new AtomicInteger();
  private final Job job = new Job();
  private volatile Timekeeper keeper = new Timekeeper(null);

  /** The listener hears by how many nanoseconds the terms were broken. */
  public Cadence(Terms declared, ObjLongConsumer<Breach> listener) {
    this.declared = declared;
    this.listener = listener;
  }

  /** For a component that knows nothing of it. */
  Cadence(Timekeeper keeper) {
    this(Terms.NONE, null);
    this.keeper = keeper;
  }

  Terms terms() {
    Terms imposed = keeper.imposed();
    return imposed == null ? declared : imposed;
  }

  /** Forgets the grid, so that the time of a pause is not taken for missed releases. */
  public void restart() {
    job.started = false;
  }

  /** Tells whether a spout is to be released now. If so, {@link #end} must follow. */
  public boolean beginIfDue() {
    join();
    for (Long excess = untold.poll(); excess != null; excess = untold.poll()) {
      untoldCount.decrementAndGet();
      listener.accept(Breach.DEADLINE_MISS, excess);
    }
    long wait = untilDue(System.nanoTime());
    if (wait > 0 && !keeper.holdIfUnwoken(this, wait)) {
      return false;
    }
    begin(System.nanoTime(), Host.currentThreadCpu());
    return true;
  }

  /** Holds a bolt's tuple until the least gap has passed. {@link #end} must follow. */
  public void beginWhenDue() {
    join();
    begin(holdEarly(), Host.currentThreadCpu());
  }

  /** Returns the time of the present release, on the clock of System.nanoTime. */
  public long release() {
    return job.release;
  }

  /** Ends a release. One that found no input does not count towards a least gap. */
  public void end(boolean hadInput) {
    Terms terms = terms();
    if (hadInput || terms.periodic) {
      job.due = (terms.periodic || !job.started ? job.release : later(job.due, job.release));
      job.due += terms.period;
      job.started = true;
      judge(terms);
    }
    keeper.ended();
  }

  private void judge(Terms terms) {
    long cost = job.cpu < 0 ? -1 : Host.currentThreadCpu() - job.cpu;
    keeper.released(cost);
    if (terms.cost > 0 && cost > terms.cost) {
      breach(Breach.COST_OVERRUN, cost - terms.cost);
    }
    long excess = System.nanoTime() - job.release - terms.deadline;
    if (terms.deadline > 0 && excess > 0 && !job.awaitsAck) {
      breach(Breach.DEADLINE_MISS, excess);
    }
  }

  private void join() {
    ExecutorMeter meter = keeper.isAttached() ? null : ExecutorMeter.current();
    if (meter != null) {
      keeper = meter.timekeeper().join(this);
    }
  }

  long untilDue(long now) {
    Terms terms = terms();
    return job.started && terms.period > 0 ? job.due - terms.jitter - now : Long.MIN_VALUE;
  }

  /** Returns when the hold was to end, since going by the wake-up would add its lateness up. */
  long holdEarly() {
    long now = System.nanoTime();
    long wait = untilDue(now);
    if (wait <= 0) {
      return now;
    }
    if (!terms().periodic) {
      breach(Breach.EARLY_ARRIVAL, wait);
    }
    return keeper.hold(this);
  }

  void begin(long now, long cpu) {
    Terms terms = terms();
    job.release = now;
    if (terms.periodic && job.started) {
      // Running releases that are past saving would only make the next ones late.
      long late = now - job.due;
      long hopeless = late - Math.max(terms.deadline, terms.period);
      if (hopeless >= 0) {
        long skipped = hopeless / terms.period + 1;
        job.due += skipped * terms.period;
        skipped(skipped, late - terms.deadline);
      }
      job.release = job.due;
    }
    job.cpu = cpu;
    job.awaitsAck = false;
    keeper.began(this);
  }

  /** Of a component that knows nothing of this, they may only have had no input. */
  private void skipped(long releases, long excess) {
    if (listener != null) {
      keeper.skipped(releases);
      listener.accept(Breach.DEADLINE_MISS, excess);
    }
  }

  /** Lets the periodic releases go by that were due at a time, and were not taken. */
  void pass(long time) {
    Terms terms = terms();
    if (terms.periodic && job.started && time - job.due >= 0) {
      job.due += ((time - job.due) / terms.period + 1) * terms.period;
    }
  }

  /** Leaves the deadline of the present release to the ack of a tuple. */
  void awaitAck() {
    job.awaitsAck = true;
  }

  /** Notes, on any thread, that such a tuple failed or is late. */
  void missed(long excess) {
    keeper.count(Breach.DEADLINE_MISS);
    if (listener != null && untoldCount.get() < MOST_UNTOLD) {
      untoldCount.incrementAndGet();
      untold.add(Math.max(0, excess));
    }
  }

  void breach(Breach breach, long excess) {
    keeper.count(breach);
    if (listener != null) {
      listener.accept(breach, excess);
    }
  }

  private static long later(long a, long b) {
    return a - b > 0 ? a : b;
  }

  /** What only the executor's thread touches. */
  private static final class Job {
    boolean started;
    boolean awaitsAck;
    long due;
    long release;
    long cpu;
  }
}
