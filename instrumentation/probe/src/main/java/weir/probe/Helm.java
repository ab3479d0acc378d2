package weir.probe;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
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

  private final Collection<ExecutorMeter> executors;
  private final Consumer<List<Long>> demote;
  private Steering steering;
  private long heard;
  private Collection<Long> helpers = Collections.emptyList();
  private boolean gaveUp;
  private long watchedAt;
  private long watchedCpu = -1;

  Helm(Collection<ExecutorMeter> executors, Consumer<List<Long>> demote) {
    this.executors = executors;
    this.demote = demote;
  }

  /** latest is null if nothing has come, and waking if the engine offers none. */
  void turn(Steering latest, Waking waking, long now) {
    if (latest != null && (steering == null || latest.serial != steering.serial)) {
      take(latest, now);
    } else if (steering != null && now - heard > LEASE) {
      executors.forEach(executor -> executor.timekeeper().lapse());
      watch(now);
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

  Collection<Long> helpers() {
    return helpers;
  }

  private void take(Steering latest, long now) {
    steering = latest;
    heard = now;
    gaveUp = false;
    watchedCpu = -1;
    for (ExecutorMeter executor : executors) {
      int task = executor.firstTask();
      executor
          .timekeeper()
          .steer(latest.shares.containsKey(task), latest.terms.get(task), latest.profile);
    }
  }

  private void watch(long now) {
    if (gaveUp || steering.shares.isEmpty()) {
      return;
    }
    List<Long> threads = new ArrayList<>(helpers);
    double allowed = SLACK;
    for (ExecutorMeter executor : executors) {
      Double share = steering.shares.get(executor.firstTask());
      if (share != null && executor.kernelId() > 0) {
        threads.add(executor.kernelId());
        allowed += share;
      }
    }
    long cpu = threads.stream().mapToLong(Host::kernelThreadCpu).sum();
    // One that has a core to itself can never use more than that.
    double limit = Math.min(allowed, MOST * Math.ceil(allowed - SLACK));
    if (watchedCpu >= 0 && cpu - watchedCpu > limit * (now - watchedAt)) {
      gaveUp = true;
      demote.accept(threads);
    }
    watchedAt = now;
    watchedCpu = cpu;
  }
}
