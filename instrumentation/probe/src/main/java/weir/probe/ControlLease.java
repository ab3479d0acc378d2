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
 * Applies the sidecar's steering for as long as the sidecar renews it. Once the lease expires,
 * imposed timing contracts end, and threads that overrun give up their priorities. Only the
 * reporter's thread uses it.
 */
final class ControlLease {
  private static final long LEASE_NANOS = TimeUnit.SECONDS.toNanos(5);

  /** The share of a core that a thread may use beyond its grant. */
  private static final double SLACK = 0.2;

  private static final double MAX_CORE_SHARE = 0.9;
  private static final double HELPER_SHARE = 0.3;

  private final Collection<ExecutorMeter> executors;
  private final Consumer<List<Long>> demote;
  private Steering steering;
  private long renewedAt;
  private Collection<Long> helpers = Collections.emptyList();
  private boolean demoted;
  private long watchedAt;
  private final Map<Long, Long> watchedCpu = new HashMap<>();

  ControlLease(Collection<ExecutorMeter> executors, Consumer<List<Long>> demote) {
    this.executors = executors;
    this.demote = demote;
  }

  /** latest is null if no steering has come. wakeSupport is null if the engine has none. */
  void update(Steering latest, WakeSupport wakeSupport, long now) {
    if (latest != null && (steering == null || latest.serial != steering.serial)) {
      renew(latest, now);
    } else if (steering != null && now - renewedAt > LEASE_NANOS) {
      // First, as this thread might get no time beside those that run flat out.
      checkOverruns(now);
      expire(executors);
    }
    boolean anyWoken = false;
    for (ExecutorMeter executor : executors) {
      RealtimeState realtime = executor.controls().realtimeStateIfAny();
      if (realtime != null) {
        boolean wakes = wakeSupport != null && realtime.wantsWaking() && executor.canBeWoken();
        realtime.wakeBy(wakes ? wakeSupport.signalOf(executor.firstTask()) : null);
        anyWoken |= realtime.isWoken();
      }
    }
    helpers =
        wakeSupport != null && anyWoken ? wakeSupport.helperThreads() : Collections.emptyList();
  }

  /** Returns null once the lease has expired. */
  Steering inForce(long now) {
    return now - renewedAt > LEASE_NANOS ? null : steering;
  }

  static void expire(Collection<ExecutorMeter> executors) {
    for (ExecutorMeter executor : executors) {
      if (executor.controls().realtimeStateIfAny() != null) {
        executor.controls().realtimeState().expire();
      }
    }
  }

  Collection<Long> helpers() {
    return helpers;
  }

  private void renew(Steering latest, long now) {
    steering = latest;
    renewedAt = now;
    demoted = false;
    watchedCpu.clear();
    for (ExecutorMeter executor : executors) {
      int task = executor.firstTask();
      boolean granted = latest.shares.containsKey(task);
      if (granted || latest.profile || executor.controls().realtimeStateIfAny() != null) {
        executor
            .controls()
            .realtimeState()
            .steer(granted, latest.contracts.get(task), latest.profile);
      }
    }
  }

  private void checkOverruns(long now) {
    if (demoted || steering.shares.isEmpty()) {
      return;
    }
    Map<Long, Double> shares = new HashMap<>();
    boolean overruns = false;
    for (ExecutorMeter executor : executors) {
      Double share = steering.shares.get(executor.firstTask());
      if (share != null && executor.kernelId() > 0) {
        shares.put(executor.kernelId(), share);
        overruns |= executor.controls().realtimeState().isPaced();
      }
    }
    double granted = shares.values().stream().mapToDouble(Double::doubleValue).sum();
    double usedInAll = 0;
    helpers.forEach(helper -> shares.put(helper, HELPER_SHARE));
    for (Map.Entry<Long, Double> thread : shares.entrySet()) {
      long cpu = Host.kernelThreadCpu(thread.getKey());
      Long before = watchedCpu.put(thread.getKey(), cpu);
      double used = before == null ? 0 : (double) (cpu - before) / (now - watchedAt);
      overruns |= used > Math.min(thread.getValue() + SLACK, MAX_CORE_SHARE);
      usedInAll += used;
    }
    watchedAt = now;
    // Those that share a core can never use more than that.
    if (overruns || usedInAll > Math.min(granted + SLACK, MAX_CORE_SHARE * Math.ceil(granted))) {
      demoted = true;
      demote.accept(new ArrayList<>(shares.keySet()));
    }
  }
}
