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
 * The real-time side of one executor: how it waits, and the cadence of a component that has none of
 * its own. Public methods are for the executor's thread.
 */
public final class Timekeeper {
  /** Storm's loop has chores of its own, and terms may lapse. */
  static final long LONGEST_PARK = TimeUnit.MILLISECONDS.toNanos(250);

  /** Nothing says when a spout has input, or when a full queue has room. */
  private static final long POLL = TimeUnit.MILLISECONDS.toNanos(1);

  private final ExecutorMeter meter;
  private final List<Cadence> declared = new CopyOnWriteArrayList<>();
  private final AtomicLong releases = new AtomicLong();
  private final AtomicLongArray breaches = new AtomicLongArray(Breach.values().length);
  private final Turn turn = new Turn();

  private volatile Bell bell;
  private volatile boolean granted;
  private volatile Terms imposed;
  private volatile boolean profiling;
  private volatile LatencyHistogram costs;

  /** The meter is null where there is no probe. */
  Timekeeper(ExecutorMeter meter) {
    this.meter = meter;
  }

  /** Takes the sidecar's word, on the reporter's thread. */
  void steer(boolean isGranted, Terms terms, boolean profile) {
    if (profile && costs == null) {
      costs = new LatencyHistogram();
    }
    granted = isGranted;
    imposed = terms;
    profiling = profile;
  }

  void lapse() {
    steer(granted, null, false);
  }

  /** Tells whether nothing but the sidecar's terms keeps it from running flat out. */
  boolean isPaced() {
    Terms terms = imposed;
    return terms != null && terms.period > 0 && declared.isEmpty();
  }

  boolean wantsWaking() {
    return granted || !declared.isEmpty();
  }

  void wakeBy(Bell own) {
    bell = own;
  }

  /** Tells whether {@link #await} and {@link #nap} are to take the place of Storm's waiting. */
  public boolean isWoken() {
    return bell != null;
  }

  /** Parks until there is input, or a spout is due. */
  public void await(boolean isSpout) throws InterruptedException {
    Bell own = bell;
    if (own != null) {
      own.await(isSpout ? untilNextCall() : LONGEST_PARK);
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
      own().pass(turn.woke);
      return untilCallOf(own(), now);
    }
    long soonest = LONGEST_PARK;
    for (Cadence cadence : declared) {
      soonest = Math.min(soonest, untilCallOf(cadence, now));
    }
    return soonest;
  }

  /** One that was due at the last wake-up, and still is, has had its call. */
  private long untilCallOf(Cadence cadence, long now) {
    return cadence.untilDue(turn.woke) <= 0 ? POLL : Math.min(cadence.untilDue(now), LONGEST_PARK);
  }

  /** Notes that the executor is about to wait. */
  public void waiting() {
    if (!turn.streams.isEmpty()) {
      turn.streams.clear();
      own().end(true);
    }
  }

  /** Notes that it has waited. */
  public void woke() {
    turn.woke = System.nanoTime();
    mark(turn.woke);
  }

  /** Notes that a bolt has executed a tuple, and keeps the gap to the next. */
  public void executed(boolean wasInput) {
    long next = System.nanoTime();
    if (turn.marked && wasInput && drives()) {
      own().begin(turn.markedAt, turn.markedCpu);
      own().end(true);
      // Nothing is called before a tuple, so the gap is kept after the one before.
      if (own().untilDue(next) > 0) {
        next = hold(own());
        Bell woken = bell;
        if (woken != null && woken.hasInput()) {
          count(Breach.EARLY_ARRIVAL);
        }
      }
    }
    mark(next);
  }

  /**
   * Holds a spout's tuple until a release. Each release lets one go on each stream of each task.
   */
  public void emitting(int task, String stream) {
    if (!turn.streams.isEmpty()) {
      if (turn.streams.add(task + " " + stream)) {
        return;
      }
      waiting();
      mark(System.nanoTime());
    }
    if (drives()) {
      long cpu = turn.marked ? turn.markedCpu : -1;
      own().begin(own().holdEarly(), cpu);
      turn.streams.add(task + " " + stream);
    }
  }

  private boolean drives() {
    return (imposed != null || profiling) && declared.isEmpty();
  }

  /** Notes from when the next tuple's time counts. */
  private void mark(long at) {
    turn.marked = drives();
    if (turn.marked) {
      turn.markedAt = at;
      turn.markedCpu = Host.currentThreadCpu();
    }
  }

  private Cadence own() {
    if (turn.own == null) {
      turn.own = new Cadence(this);
    }
    return turn.own;
  }

  /** Parks until a cadence is due, and returns when that was. An interrupt is left for Storm. */
  long hold(Cadence cadence) {
    if (meter != null) {
      meter.beginWait(Wait.INPUT);
    }
    long now = System.nanoTime();
    long due = now;
    for (long wait = cadence.untilDue(now);
        wait > 0 && !Thread.currentThread().isInterrupted();
        wait = cadence.untilDue(now)) {
      due = now + Math.min(wait, LONGEST_PARK);
      LockSupport.parkNanos(due - now);
      now = System.nanoTime();
    }
    if (meter != null) {
      meter.endWait(Wait.INPUT);
    }
    return due;
  }

  /** Storm's own waiting could sleep past a release that is near. */
  boolean holdIfUnwoken(Cadence cadence, long wait) {
    if (isWoken() || wait > 2 * POLL) {
      return false;
    }
    hold(cadence);
    return true;
  }

  boolean isAttached() {
    return meter != null;
  }

  Timekeeper join(Cadence cadence) {
    turn.streams.clear();
    declared.add(cadence);
    return this;
  }

  Terms imposed() {
    return imposed;
  }

  void began(Cadence cadence) {
    turn.current = cadence;
  }

  void ended() {
    turn.current = null;
  }

  /** Returns the cadence whose release is under way, or null. */
  Cadence current() {
    return turn.current;
  }

  void released(long cost) {
    releases.incrementAndGet();
    if (profiling && cost >= 0) {
      costs.record(cost, 1);
    }
  }

  void skipped(long count) {
    releases.addAndGet(count);
    breaches.addAndGet(Breach.DEADLINE_MISS.ordinal(), count);
  }

  void count(Breach breach) {
    breaches.incrementAndGet(breach.ordinal());
  }

  void report(Message executor) {
    if (!wantsWaking() && !profiling) {
      return;
    }
    Message realtime = new Message().number(1, isWoken() ? 1 : 0).number(2, granted ? 1 : 0);
    realtime.number(3, releases.get());
    for (Breach breach : Breach.values()) {
      realtime.number(4 + breach.ordinal(), breaches.get(breach.ordinal()));
    }
    if (profiling) {
      costs.report(realtime.number(7, 1), 8);
    }
    executor.child(18, realtime);
  }

  /** What only the executor's thread touches. */
  private static final class Turn {
    /** Those that have had a tuple in the present release. */
    final Set<String> streams = new HashSet<>();

    Cadence own;
    Cadence current;
    long woke = System.nanoTime();
    boolean marked;
    long markedAt;
    long markedCpu;
  }
}
