package weir.probe;

import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.List;

/** Applies the widths and spout limits that the sidecar sends. It is for the reporter's thread. */
final class FlowLimits {
  private static final ActiveTasks[] NONE = {};

  private final Collection<ExecutorMeter> executors;
  private volatile ActiveTasks[] activeTasks = NONE;
  private volatile SpreadRoutes spread = new SpreadRoutes(Collections.emptyList());

  FlowLimits(Collection<ExecutorMeter> executors) {
    this.executors = executors;
  }

  /** Leaves it to these routes to apply the widths of their stages. */
  void delegateTo(SpreadRoutes routes) {
    spread = routes;
  }

  /** Any thread may ask. */
  ActiveTasks[] activeTasks() {
    return activeTasks;
  }

  /** Without steering, all is lifted. The spout control is null if the engine offers none. */
  void apply(Steering steering, SpoutControl spoutControl) {
    List<ActiveTasks> all = steering == null ? Collections.emptyList() : steering.activeTasks;
    spread.setWidths(all);
    ActiveTasks[] latest =
        all.stream().filter(stage -> !spread.covers(stage.firstTask)).toArray(ActiveTasks[]::new);
    activeTasks = latest;
    for (ExecutorMeter executor : executors) {
      int task = executor.firstTask();
      if (!spread.covers(task)) {
        executor.controls().park(Arrays.stream(latest).anyMatch(stage -> stage.parks(task)));
      }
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
