package weir.probe;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.ObjLongConsumer;

/**
 * The releases of one stage: when the next is due, and whether each kept its timing contract. It is
 * for the executor's thread, and works without a probe too.
 */
public final class ReleaseSchedule {
  private static final int MAX_PENDING_MISSES = 1024;

  private final TimingContract declared;
  private final ObjLongConsumer<ViolationKind> listener;
  private final Queue<Long> pendingMisses = new ConcurrentLinkedQueue<>();
  private final AtomicInteger pendingMissCount = new AtomicInteger();
  private final Job job = new Job();
  private volatile RealtimeState realtime = new RealtimeState(null);

  /** The listener hears by how many nanoseconds the contract was broken. */
  public ReleaseSchedule(TimingContract declared, ObjLongConsumer<ViolationKind> listener) {
    this.declared = declared;
    this.listener = listener;
  }

  /** For an ordinary component, on which the sidecar imposes a contract. */
  ReleaseSchedule(RealtimeState realtime) {
    this(TimingContract.NONE, null);
    this.realtime = realtime;
  }

  TimingContract contract() {
    TimingContract imposed = realtime.imposed();
    return imposed == null ? declared : imposed;
  }

  /** Forgets the grid, so that the time of a pause is not taken for missed releases. */
  public void restart() {
    job.started = false;
  }

  /** Tells whether a spout is to be released now. If so, {@link #end} must follow. */
  public boolean beginIfDue() {
    join();
    for (Long excess = pendingMisses.poll(); excess != null; excess = pendingMisses.poll()) {
      pendingMissCount.decrementAndGet();
      listener.accept(ViolationKind.DEADLINE_MISS, excess);
    }
    long wait = untilDue(System.nanoTime());
    if (wait > 0 && !realtime.holdIfUnwoken(this, wait)) {
      return false;
    }
    begin(System.nanoTime(), Host.currentThreadCpu());
    return true;
  }

  /** Holds a bolt's tuple until the minimum gap has passed. {@link #end} must follow. */
  public void beginWhenDue() {
    join();
    begin(holdEarly(), Host.currentThreadCpu());
  }

  /** Returns the time of the present release, on the clock of System.nanoTime. */
  public long release() {
    return job.release;
  }

  /** Ends a release. One that found no input does not count towards a minimum gap. */
  public void end(boolean hadInput) {
    TimingContract contract = contract();
    if (hadInput || contract.periodic) {
      job.due = (contract.periodic || !job.started ? job.release : later(job.due, job.release));
      job.due += contract.period;
      job.started = true;
      checkContract(contract);
    }
    realtime.ended();
  }

  private void checkContract(TimingContract contract) {
    long cost = job.cpu < 0 ? -1 : Host.currentThreadCpu() - job.cpu;
    realtime.released(cost);
    if (contract.cost > 0 && cost > contract.cost) {
      recordViolation(ViolationKind.COST_OVERRUN, cost - contract.cost);
    }
    long excess = System.nanoTime() - job.release - contract.deadline;
    if (contract.deadline > 0 && excess > 0 && !job.awaitsAck) {
      recordViolation(ViolationKind.DEADLINE_MISS, excess);
    }
  }

  private void join() {
    ExecutorMeter meter = realtime.isAttached() ? null : ExecutorMeter.current();
    if (meter != null) {
      realtime = meter.controls().realtimeState().join(this);
    }
  }

  long untilDue(long now) {
    TimingContract contract = contract();
    return job.started && contract.period > 0 ? job.due - contract.jitter - now : Long.MIN_VALUE;
  }

  /** Returns when the hold was to end, since going by the wake-up would add its lateness up. */
  long holdEarly() {
    long now = System.nanoTime();
    long wait = untilDue(now);
    if (wait <= 0) {
      return now;
    }
    if (!contract().periodic) {
      recordViolation(ViolationKind.EARLY_ARRIVAL, wait);
    }
    return realtime.hold(this);
  }

  void begin(long now, long cpu) {
    TimingContract contract = contract();
    job.release = now;
    if (contract.periodic && job.started) {
      // Running releases that are past saving would only make the next ones late.
      long late = now - job.due;
      long hopeless = late - Math.max(contract.deadline, contract.period);
      if (hopeless >= 0) {
        long skipped = hopeless / contract.period + 1;
        job.due += skipped * contract.period;
        skipped(skipped, late - contract.deadline);
      }
      job.release = job.due;
    }
    job.cpu = cpu;
    job.awaitsAck = false;
    realtime.began(this);
  }

  /** Only a declared schedule counts skips: any other component may just have had no input. */
  private void skipped(long releases, long excess) {
    if (listener != null) {
      realtime.skipped(releases);
      listener.accept(ViolationKind.DEADLINE_MISS, excess);
    }
  }

  /** Lets the periodic releases go by that were due at a time, and were not taken. */
  void pass(long time) {
    TimingContract contract = contract();
    if (contract.periodic && job.started && time - job.due >= 0) {
      job.due += ((time - job.due) / contract.period + 1) * contract.period;
    }
  }

  /** Leaves the deadline of the present release to the ack of a tuple. */
  void awaitAck() {
    job.awaitsAck = true;
  }

  /** Notes, on any thread, that such a tuple failed or is late. */
  void missed(long excess) {
    realtime.count(ViolationKind.DEADLINE_MISS);
    if (listener != null && pendingMissCount.get() < MAX_PENDING_MISSES) {
      pendingMissCount.incrementAndGet();
      pendingMisses.add(Math.max(0, excess));
    }
  }

  void recordViolation(ViolationKind violation, long excess) {
    realtime.count(violation);
    if (listener != null) {
      listener.accept(violation, excess);
    }
  }

  private static long later(long a, long b) {
    return a - b > 0 ? a : b;
  }

  /** State that only the executor's thread uses. */
  private static final class Job {
    boolean started;
    boolean awaitsAck;
    long due;
    long release;
    long cpu;
  }
}
