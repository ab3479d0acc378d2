package weir.probe;

import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.locks.LockSupport;

/**
 * The real-time side of one executor: how it waits, and the release schedule of a component that
 * has none of its own. Public methods are for the executor's thread.
 */
public final class RealtimeState {
  /** A park is bounded, since Storm's loop has other work and a contract may expire. */
  static final long MAX_PARK_NANOS = TimeUnit.MILLISECONDS.toNanos(250);

  /** Nothing says when a spout has input, or when a full queue has room. */
  private static final long POLL = TimeUnit.MILLISECONDS.toNanos(1);

  private final ExecutorMeter meter;
  private final List<ReleaseSchedule> declared = new CopyOnWriteArrayList<>();
  private final AtomicLong releases = new AtomicLong();
  private final AtomicLongArray violations = new AtomicLongArray(ViolationKind.values().length);
  private final ThreadState local = new ThreadState();

  private volatile WakeSignal signal;
  private volatile boolean granted;
  private volatile TimingContract imposed;
  private volatile boolean profiling;
  private volatile LatencyHistogram costs;

  /** The meter is null where there is no probe. */
  RealtimeState(ExecutorMeter meter) {
    this.meter = meter;
  }

  /** Applies the sidecar's steering, on the reporter's thread. */
  void steer(boolean isGranted, TimingContract contract, boolean profile) {
    if (profile && costs == null) {
      costs = new LatencyHistogram();
    }
    granted = isGranted;
    imposed = contract;
    profiling = profile;
  }

  void expire() {
    steer(granted, null, false);
  }

  /** Tells whether nothing but the sidecar's contract keeps it from running flat out. */
  boolean isPaced() {
    TimingContract contract = imposed;
    return contract != null && contract.period > 0 && declared.isEmpty();
  }

  boolean wantsWaking() {
    return granted || !declared.isEmpty();
  }

  void wakeBy(WakeSignal own) {
    signal = own;
  }

  /** Tells whether {@link #await} and {@link #nap} are to take the place of Storm's waiting. */
  public boolean isWoken() {
    return signal != null;
  }

  /** Parks until there is input, or a spout is due. */
  public void await(boolean isSpout) throws InterruptedException {
    WakeSignal own = signal;
    if (own != null) {
      own.await(isSpout ? untilNextCall() : MAX_PARK_NANOS);
    }
  }

  /** Waits for room downstream. With no timer slack, Storm's shortest parks would be a spin. */
  public static void nap() throws InterruptedException {
    LockSupport.parkNanos(POLL);
    if (Thread.interrupted()) {
      throw new InterruptedException();
    }
  }

  private long untilNextCall() {
    long now = System.nanoTime();
    if (declared.isEmpty()) {
      own().pass(local.woke);
      return untilCallOf(own(), now);
    }
    long soonest = MAX_PARK_NANOS;
    for (ReleaseSchedule schedule : declared) {
      soonest = Math.min(soonest, untilCallOf(schedule, now));
    }
    return soonest;
  }

  /** One that was due at the last wake-up, and still is, has had its call. */
  private long untilCallOf(ReleaseSchedule schedule, long now) {
    return schedule.untilDue(local.woke) <= 0
        ? POLL
        : Math.min(schedule.untilDue(now), MAX_PARK_NANOS);
  }

  /** Notes that the executor is about to wait. */
  public void waiting() {
    if (!local.streams.isEmpty()) {
      local.streams.clear();
      own().end(true);
    }
  }

  /** Notes that it has waited. */
  public void woke() {
    local.woke = System.nanoTime();
    mark(local.woke);
  }

  /** Notes that a bolt has executed a tuple, and keeps the gap to the next. */
  public void executed(boolean wasInput) {
    long next = System.nanoTime();
    if (local.marked && wasInput && drives()) {
      own().begin(local.markedAt, local.markedCpu);
      own().end(true);
      // Nothing is called before a tuple, so the gap is kept after the one before.
      if (own().untilDue(next) > 0) {
        next = hold(own());
        WakeSignal woken = signal;
        if (woken != null && woken.hasInput()) {
          count(ViolationKind.EARLY_ARRIVAL);
        }
      }
    }
    mark(next);
  }

  /**
   * Holds a spout's tuple until a release. Each release lets one go on each stream of each task.
   */
  public void emitting(int task, String stream) {
    if (!local.streams.isEmpty()) {
      if (local.streams.add(task + " " + stream)) {
        return;
      }
      waiting();
      mark(System.nanoTime());
    }
    if (drives()) {
      long cpu = local.marked ? local.markedCpu : -1;
      own().begin(own().holdEarly(), cpu);
      local.streams.add(task + " " + stream);
    }
  }

  private boolean drives() {
    return (imposed != null || profiling) && declared.isEmpty();
  }

  /** Notes from when the next tuple's time counts. */
  private void mark(long at) {
    local.marked = drives();
    if (local.marked) {
      local.markedAt = at;
      local.markedCpu = Host.currentThreadCpu();
    }
  }

  private ReleaseSchedule own() {
    if (local.own == null) {
      local.own = new ReleaseSchedule(this);
    }
    return local.own;
  }

  /**
   * Parks until a release schedule is due, and returns when that was. An interrupt is left for
   * Storm.
   */
  long hold(ReleaseSchedule schedule) {
    if (meter != null) {
      meter.beginWait(Wait.INPUT);
    }
    long now = System.nanoTime();
    long due = now;
    for (long wait = schedule.untilDue(now);
        wait > 0 && !Thread.currentThread().isInterrupted();
        wait = schedule.untilDue(now)) {
      due = now + Math.min(wait, MAX_PARK_NANOS);
      LockSupport.parkNanos(due - now);
      now = System.nanoTime();
    }
    if (meter != null) {
      meter.endWait(Wait.INPUT);
    }
    return due;
  }

  /** Storm's own waiting could sleep past a release that is near. */
  boolean holdIfUnwoken(ReleaseSchedule schedule, long wait) {
    if (isWoken() || wait > 2 * POLL) {
      return false;
    }
    hold(schedule);
    return true;
  }

  boolean isAttached() {
    return meter != null;
  }

  RealtimeState join(ReleaseSchedule schedule) {
    local.streams.clear();
    declared.add(schedule);
    return this;
  }

  TimingContract imposed() {
    return imposed;
  }

  void began(ReleaseSchedule schedule) {
    local.current = schedule;
  }

  void ended() {
    local.current = null;
  }

  /** Returns the release schedule whose release is under way, or null. */
  ReleaseSchedule current() {
    return local.current;
  }

  void released(long cost) {
    releases.incrementAndGet();
    if (profiling && cost >= 0) {
      costs.record(cost, 1);
    }
  }

  void skipped(long count) {
    releases.addAndGet(count);
    violations.addAndGet(ViolationKind.DEADLINE_MISS.ordinal(), count);
  }

  void count(ViolationKind violation) {
    violations.incrementAndGet(violation.ordinal());
  }

  void report(Message executor) {
    if (!wantsWaking() && !profiling) {
      return;
    }
    Message realtime =
        new Message()
            .number(Proto.Realtime.WOKEN, isWoken() ? 1 : 0)
            .number(Proto.Realtime.GRANTED, granted ? 1 : 0);
    realtime.number(Proto.Realtime.RELEASES, releases.get());
    realtime.number(Proto.Realtime.OVERRUNS, violations.get(ViolationKind.COST_OVERRUN.ordinal()));
    realtime.number(Proto.Realtime.EARLY, violations.get(ViolationKind.EARLY_ARRIVAL.ordinal()));
    realtime.number(Proto.Realtime.MISSES, violations.get(ViolationKind.DEADLINE_MISS.ordinal()));
    if (profiling) {
      realtime.number(Proto.Realtime.PROFILING, 1);
      costs.report(realtime, Proto.Realtime.COSTS, Proto.Realtime.COST_COUNTS);
    }
    executor.child(Proto.Executor.REALTIME, realtime);
  }

  /** State that only the executor's thread uses. */
  private static final class ThreadState {
    /** Those that have had a tuple in the present release. */
    final Set<String> streams = new HashSet<>();

    ReleaseSchedule own;
    ReleaseSchedule current;
    long woke = System.nanoTime();
    boolean marked;
    long markedAt;
    long markedCpu;
  }
}
