package weir.probe;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/**
 * Carries out the sidecar's steering, and stands in for a sidecar that is gone: terms lapse, and
 * threads that overrun give up their priorities. It is for the reporter's thread.
 */
final class Helm {
  private static final long LEASE = TimeUnit.SECONDS.toNanos(5);

  /** Of one core, over what was granted and in all. */
  private static final double SLACK = 0.2;

  private static final double MOST = 0.9;
  private static final double OF_HELPERS = 0.3;

  private final Collection<ExecutorMeter> executors;
  private final Consumer<List<Long>> demote;
  private Steering steering;
  private long heard;
  private Collection<Long> helpers = Collections.emptyList();
  private boolean gaveUp;
  private long watchedAt;
  private final Map<Long, Long> watchedCpu = new HashMap<>();

  Helm(Collection<ExecutorMeter> executors, Consumer<List<Long>> demote) {
    this.executors = executors;
    this.demote = demote;
  }

  /** latest is null if nothing has come, and waking if the engine offers none. */
  void turn(Steering latest, Waking waking, long now) {
    if (latest != null && (steering == null || latest.serial != steering.serial)) {
      take(latest, now);
    } else if (steering != null && now - heard > LEASE) {
      // First, as this thread might get no time beside those that run flat out.
      watch(now);
      lapse(executors);
    }
    boolean anyWoken = false;
    for (ExecutorMeter executor : executors) {
      Timekeeper keeper = executor.timekeeperIfAny();
      if (keeper != null) {
        boolean wakes = waking != null && keeper.wantsWaking() && executor.canBeWoken();
        keeper.wakeBy(wakes ? waking.bellOf(executor.firstTask()) : null);
        anyWoken |= keeper.isWoken();
      }
    }
    helpers = waking != null && anyWoken ? waking.helperThreads() : Collections.emptyList();
  }

  /** Returns null once it has lapsed. */
  Steering inForce(long now) {
    return now - heard > LEASE ? null : steering;
  }

  static void lapse(Collection<ExecutorMeter> executors) {
    for (ExecutorMeter executor : executors) {
      if (executor.timekeeperIfAny() != null) {
        executor.timekeeper().lapse();
      }
    }
  }

  Collection<Long> helpers() {
    return helpers;
  }

  private void take(Steering latest, long now) {
    steering = latest;
    heard = now;
    gaveUp = false;
    watchedCpu.clear();
    for (ExecutorMeter executor : executors) {
      int task = executor.firstTask();
      boolean granted = latest.shares.containsKey(task);
      if (granted || latest.profile || executor.timekeeperIfAny() != null) {
        executor.timekeeper().steer(granted, latest.terms.get(task), latest.profile);
      }
    }
  }

  private void watch(long now) {
    if (gaveUp || steering.shares.isEmpty()) {
      return;
    }
    Map<Long, Double> shares = new HashMap<>();
    boolean overruns = false;
    for (ExecutorMeter executor : executors) {
      Double share = steering.shares.get(executor.firstTask());
      if (share != null && executor.kernelId() > 0) {
        shares.put(executor.kernelId(), share);
        overruns |= executor.timekeeper().isPaced();
      }
    }
    double granted = shares.values().stream().mapToDouble(Double::doubleValue).sum();
    double usedInAll = 0;
    helpers.forEach(helper -> shares.put(helper, OF_HELPERS));
    for (Map.Entry<Long, Double> thread : shares.entrySet()) {
      long cpu = Host.kernelThreadCpu(thread.getKey());
      Long before = watchedCpu.put(thread.getKey(), cpu);
      double used = before == null ? 0 : (double) (cpu - before) / (now - watchedAt);
      overruns |= used > Math.min(thread.getValue() + SLACK, MOST);
      usedInAll += used;
    }
    watchedAt = now;
    // Those that share a core can never use more than that.
    if (overruns || usedInAll > Math.min(granted + SLACK, MOST * Math.ceil(granted))) {
      gaveUp = true;
      demote.accept(new ArrayList<>(shares.keySet()));
    }
  }
}
