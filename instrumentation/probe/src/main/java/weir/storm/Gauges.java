package weir.storm;

import java.util.Collections;
import java.util.List;
import java.util.Map;
import weir.probe.GuardedGauge;

/** The gauges of Storm's metrics that the probe reads in one worker. */
final class Gauges {
  private final TaskGauge population;
  private final TaskGauge overflow;
  private final TaskGauge backlog;
  private final KafkaGauges kafka;

  Gauges(Map<String, Object> conf, int port) {
    population = TaskGauge.follow("receive-queue-population", port);
    overflow = TaskGauge.follow("receive-queue-overflow", port);
    kafka = KafkaGauges.follow(port);
    backlog =
        TaskGauge.follow(
            Settings.text(conf, Settings.BACKLOG_GAUGE, Settings.DEFAULT_BACKLOG_GAUGE), port);
  }

  void attach(ExecutorProbe executor, int firstTask, boolean isSpout) {
    // An executor has one queue, which Storm lists again under each of its tasks.
    List<Integer> once = Collections.singletonList(firstTask);
    GuardedGauge guarded = new GuardedGauge(() -> backlog.sum(executor.tasks));
    executor.meter.readGauges(
        () -> {
          long queued = population.sum(once);
          return queued < 0 ? -1 : queued + Math.max(0, overflow.sum(once));
        },
        () -> isSpout && backlog.existsFor(firstTask) ? guarded.getAsLong() : -1);
    if (isSpout) {
      executor.meter.readPositions(sink -> kafka.list(executor.tasks, sink));
    }
  }
}
