package weir.probe;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;

/**
 * Divides a spread stage's input among its executors. Each active one gets an equal part, unless it
 * is slow or its JVM is new. Within that, as many tuples as can stay in their sender's worker do.
 */
final class RouteShares {
  /** An executor is slow if its wait is this many times the median, and over one round. */
  private static final double SLOW_FACTOR = 2;

  /** One worker's part in a stage. */
  static final class Worker {
    /** The first tasks of its executors. It is empty for a worker that takes no tuples. */
    final List<Integer> executors;

    /** From just above 0 for a new worker, to 1. */
    final double ease;

    /** The rate at which it emits to the stage. */
    final double emits;

    /** The rounds that the queue of each executor would take, by its first task. */
    final Map<Integer, Double> waits;

    Worker(List<Integer> executors, double ease, double emits, Map<Integer, Double> waits) {
      this.executors = executors;
      this.ease = ease;
      this.emits = emits;
      this.waits = waits;
    }

    double waitOf(int executor) {
      return waits.getOrDefault(executor, 0.0);
    }
  }

  private final List<Worker> workers;
  private final Set<Integer> active;
  private final double longestWait;

  /** Every worker of the topology must list the workers in one order. A width of 0 is for none. */
  RouteShares(List<Worker> workers, int width) {
    this.workers = workers;
    active = deal(workers, width);
    // The executors that a new worker relieves go on until it has been eased in.
    active.addAll(
        deal(workers.stream().filter(w -> w.ease >= 1).collect(Collectors.toList()), width));
    longestWait = Math.max(1, SLOW_FACTOR * medianWait());
  }

  /** Takes one executor from each worker in turn. */
  private static Set<Integer> deal(List<Worker> workers, int width) {
    int all = workers.stream().mapToInt(worker -> worker.executors.size()).sum();
    int wanted = width > 0 ? Math.min(width, all) : all;
    Set<Integer> dealt = new HashSet<>();
    for (int turn = 0; dealt.size() < wanted; turn++) {
      for (Worker worker : workers) {
        if (turn < worker.executors.size() && dealt.size() < wanted) {
          dealt.add(worker.executors.get(turn));
        }
      }
    }
    return dealt;
  }

  private double medianWait() {
    List<Double> waits = new ArrayList<>();
    for (Worker worker : workers) {
      worker.executors.stream().filter(active::contains).map(worker::waitOf).forEach(waits::add);
    }
    waits.sort(null);
    return waits.isEmpty() ? 0 : waits.get((waits.size() - 1) / 2);
  }

  boolean isActive(int executor) {
    return active.contains(executor);
  }

  private double weightOf(Worker worker, int executor) {
    return isActive(executor) && worker.waitOf(executor) <= longestWait ? worker.ease : 0;
  }

  private double weightOf(Worker worker) {
    return worker.executors.stream().mapToDouble(executor -> weightOf(worker, executor)).sum();
  }

  /** Returns the part of one worker's tuples that each executor gets. It is empty if none can. */
  Map<Integer, Double> from(Worker sender) {
    double[] parts = partsOfWorkers(workers.indexOf(sender));
    Map<Integer, Double> shares = new TreeMap<>();
    for (int i = 0; i < parts.length; i++) {
      Worker worker = workers.get(i);
      double weight = weightOf(worker);
      for (int executor : worker.executors) {
        double own = parts[i] * weightOf(worker, executor);
        if (own > 0) {
          shares.put(executor, own / weight);
        }
      }
    }
    return shares;
  }

  /** The sender keeps what its worker is due, and shares the rest by what the others lack. */
  private double[] partsOfWorkers(int sender) {
    double[] due = fractions(workers.stream().mapToDouble(this::weightOf).toArray());
    double[] emitted = fractions(workers.stream().mapToDouble(worker -> worker.emits).toArray());
    if (emitted[sender] == 0) {
      return due;
    }
    double kept = Math.min(1, due[sender] / emitted[sender]);
    double[] lacking = new double[due.length];
    for (int i = 0; i < due.length; i++) {
      lacking[i] = Math.max(0, due[i] - emitted[i]);
    }
    double[] parts = fractions(lacking);
    for (int i = 0; i < parts.length; i++) {
      parts[i] *= 1 - kept;
    }
    parts[sender] = kept;
    return parts;
  }

  /** Scales some values, in place, so that their sum is 1 unless it is 0. */
  private static double[] fractions(double[] values) {
    double sum = 0;
    for (double value : values) {
      sum += value;
    }
    for (int i = 0; i < values.length && sum > 0; i++) {
      values[i] /= sum;
    }
    return values;
  }
}
