package weir.probe;

import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Times a spout's tuples from emit to ack.
 *
 * <p>Storm shows a hook the root id at the emit but only the message id at the ack, so the two are
 * joined on the way: when an acker's verdict on a root reaches this worker, the root is set aside,
 * and its clock stops when the spout next hears an ack. The spout takes all waiting acks in one
 * pass, so that is the moment at which it hears this one. A tuple with a deadline is timed from its
 * release until the verdict, as its spout may be holding the next.
 */
public final class LatencyTimer {
  /** Above this many tuples between two calls of prune, a random share of them is timed. */
  private static final long TIMED_PER_PERIOD = 2048;

  /** Bounds memory when nothing completes; further tuples go untimed. */
  private static final int MAX_IN_FLIGHT = 1 << 18;

  private final Map<Long, Start> inFlight = new ConcurrentHashMap<>();
  private final Queue<Start> completed = new ConcurrentLinkedQueue<>();
  private final LatencyHistogram histogram = new LatencyHistogram();
  private final AtomicLong weight = new AtomicLong(1);
  private final long giveUpNanos;
  private long rootsAtLastPrune;

  LatencyTimer(long giveUpNanos) {
    this.giveUpNanos = giveUpNanos;
  }

  /** Root ids are random, so their low bits choose a fair sample. */
  void start(Long root) {
    long standsFor = weight.get();
    if ((root & (standsFor - 1)) == 0 && inFlight.size() < MAX_IN_FLIGHT) {
      inFlight.put(root, new Start(System.nanoTime(), standsFor));
    }
  }

  /** Times each tuple of a release that has a deadline. */
  void start(Long root, ReleaseSchedule schedule) {
    if (inFlight.size() < MAX_IN_FLIGHT) {
      schedule.awaitAck();
      Start start = new Start(schedule.release(), 1);
      start.watch = new DeadlineWatch(schedule, start.nanos + schedule.contract().deadline);
      inFlight.put(root, start);
    }
  }

  /** Tells whether a verdict could be of interest. */
  public boolean isTiming() {
    return !inFlight.isEmpty();
  }

  /** Notes, on any thread, that a tuple's tree is complete or has failed. */
  public void verdict(Long root, boolean acked) {
    Start start = inFlight.remove(root);
    if (start != null && start.watch != null) {
      start.watch.ended = System.nanoTime();
      start.watch.check(start.watch.ended, !acked);
    }
    if (start != null && acked) {
      completed.add(start);
    }
  }

  void record(long nanos) {
    histogram.record(nanos, 1);
  }

  void ackHeard() {
    for (Start start = completed.poll(); start != null; start = completed.poll()) {
      long ended = start.watch == null ? System.nanoTime() : start.watch.ended;
      histogram.record(ended - start.nanos, start.weight);
    }
  }

  /** Fits the sample to the rate, and forgets tuples that will never complete. */
  void prune(long roots) {
    long excess = (roots - rootsAtLastPrune) / TIMED_PER_PERIOD;
    weight.set(Math.max(1, Long.highestOneBit(excess)));
    rootsAtLastPrune = roots;
    long now = System.nanoTime();
    for (Start start : inFlight.values()) {
      if (start.watch != null) {
        start.watch.check(now, false);
      }
    }
    inFlight.values().removeIf(start -> now - start.nanos > giveUpNanos);
    // Verdicts on tuples that had already timed out are followed by no ack.
    completed.removeIf(start -> now - start.nanos > giveUpNanos);
  }

  void report(Message executor) {
    histogram.report(executor, Proto.Executor.LATENCIES, Proto.Executor.LATENCY_COUNTS);
  }

  /** A deadline, which is missed at most once. */
  private static final class DeadlineWatch {
    final ReleaseSchedule schedule;
    final long deadline;
    final AtomicBoolean missed = new AtomicBoolean();
    volatile long ended;

    DeadlineWatch(ReleaseSchedule schedule, long deadline) {
      this.schedule = schedule;
      this.deadline = deadline;
    }

    void check(long now, boolean failed) {
      if ((failed || now - deadline > 0) && missed.compareAndSet(false, true)) {
        schedule.missed(now - deadline);
      }
    }
  }

  private static final class Start {
    final long nanos;
    final long weight;
    DeadlineWatch watch;

    Start(long nanos, long weight) {
      this.nanos = nanos;
      this.weight = weight;
    }
  }
}
