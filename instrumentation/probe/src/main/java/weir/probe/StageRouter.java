package weir.probe;

import java.util.Arrays;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicLong;

/** Picks the executor for each tuple that this worker emits to one spread stage. */
final class StageRouter {
  /** Multiples of the golden ratio fall evenly on any shares, over any run of tuples. */
  private static final long GOLDEN_RATIO = 0x9E3779B97F4A7C15L;

  /** The part of the rate of emits that each round replaces. */
  private static final double SMOOTHING = 0.2;

  /** A rate below this, in tuples a round, is none. */
  private static final double LEAST_RATE = 0.01;

  final SpreadStage stage;

  /** The sidecar's width, or 0. */
  volatile int width;

  private final Table baseTasks;
  private final AtomicLong turn = new AtomicLong();
  private volatile Table table;
  private long turnAtLastRound;
  private double rate;

  StageRouter(SpreadStage stage) {
    this.stage = stage;
    Map<Integer, Double> shares = new TreeMap<>();
    for (int task = stage.firstTask; task <= stage.lastBaseTask; task++) {
      shares.put(task, 1.0);
    }
    baseTasks = new Table(shares, new TreeMap<>());
    table = baseTasks;
  }

  /** Any thread may call this. */
  Integer pick() {
    while (true) {
      Table present = table;
      int place = present.placeOf(turn.incrementAndGet());
      Peer extraWorker = present.extraWorkers[place];
      // A worker refuses only once there is a table without it.
      if (extraWorker == null || extraWorker.admit()) {
        return present.tasks[place];
      }
    }
  }

  /** Takes the shares by executor, and the extra workers that have any of those executors. */
  void route(Map<Integer, Double> shares, Map<Integer, Peer> extraWorkers) {
    table = shares.isEmpty() ? baseTasks : new Table(shares, extraWorkers);
  }

  /** Sends all tuples to the tasks that always have a place. */
  void fallBack() {
    table = baseTasks;
  }

  /** Returns the tuples in a round, smoothed. It must be called once in each. */
  double measureRate() {
    long now = turn.get();
    rate += SMOOTHING * (now - turnAtLastRound - rate);
    turnAtLastRound = now;
    return rate < LEAST_RATE ? 0 : rate;
  }

  private static final class Table {
    final Integer[] tasks;
    final Peer[] extraWorkers;

    /** The running total of the shares. */
    private final double[] ends;

    Table(Map<Integer, Double> shares, Map<Integer, Peer> owners) {
      tasks = shares.keySet().toArray(new Integer[0]);
      extraWorkers = new Peer[tasks.length];
      ends = new double[tasks.length];
      double total = 0;
      for (int i = 0; i < tasks.length; i++) {
        total += shares.get(tasks[i]);
        ends[i] = total;
        extraWorkers[i] = owners.get(tasks[i]);
      }
    }

    int placeOf(long turn) {
      double fraction = (turn * GOLDEN_RATIO >>> 11) * 0x1p-53;
      int found = Arrays.binarySearch(ends, fraction * ends[ends.length - 1]);
      return found >= 0 ? found : -found - 1;
    }
  }
}
