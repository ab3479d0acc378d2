package weir.probe;

import java.util.Arrays;
import java.util.Collection;

/** Applies the widths and spout limits that the sidecar sends. It is for the reporter's thread. */
final class FlowLimits {
  private static final ActiveTasks[] NONE = {};

  private final Collection<ExecutorMeter> executors;
  private volatile ActiveTasks[] activeTasks = NONE;

  FlowLimits(Collection<ExecutorMeter> executors) {
    this.executors = executors;
  }

  /** Any thread may ask. */
  ActiveTasks[] activeTasks() {
    return activeTasks;
  }

  /** Without steering, all is lifted. The spout control is null if the engine offers none. */
  void apply(Steering steering, SpoutControl spoutControl) {
    ActiveTasks[] latest = steering == null ? NONE : steering.activeTasks.toArray(NONE);
    activeTasks = latest;
    for (ExecutorMeter executor : executors) {
      int task = executor.firstTask();
      executor.controls().park(Arrays.stream(latest).anyMatch(stage -> stage.parks(task)));
      long rate = steering == null ? 0 : steering.rates.getOrDefault(task, 0L);
      long inFlight = steering == null ? 0 : steering.inFlight.getOrDefault(task, 0L);
      TokenBucket tokenBucket = executor.controls().tokenBucket();
      if (tokenBucket == null && rate + inFlight > 0) {
        tokenBucket = new TokenBucket();
      }
      if (tokenBucket != null && spoutControl != null && executor.isRunning()) {
        if (spoutControl.applyLimits(task, tokenBucket, inFlight)) {
          tokenBucket.set(rate, inFlight);
          executor.controls().setTokenBucket(tokenBucket);
        }
      }
    }
  }
}
