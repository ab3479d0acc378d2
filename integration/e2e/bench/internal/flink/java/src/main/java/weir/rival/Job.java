package weir.rival;

import java.lang.reflect.Field;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.autoscaler.JobAutoScalerContext;
import org.apache.flink.autoscaler.JobAutoScalerImpl;
import org.apache.flink.autoscaler.JobVertexScaler;
import org.apache.flink.autoscaler.ScalingExecutor;
import org.apache.flink.autoscaler.ScalingMetricCollector;
import org.apache.flink.autoscaler.ScalingMetricEvaluator;
import org.apache.flink.autoscaler.state.InMemoryAutoScalerStateStore;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;

/** One job with an autoscaler of its own, so that jobs share neither state nor time. */
final class Job {
  private final SimulatedClock clock = new SimulatedClock();
  private final Collector collector = new Collector();
  private final Outcome outcome = new Outcome();
  private final JobAutoScalerContext<String> context;
  private final JobAutoScalerImpl<String, JobAutoScalerContext<String>> scaler;

  Job(Configuration settings) throws ReflectiveOperationException {
    context =
        new JobAutoScalerContext<>(
            "job",
            new JobID(),
            JobStatus.RUNNING,
            settings,
            new UnregisteredMetricsGroup(),
            () -> {
              throw new UnsupportedOperationException("there is no cluster to ask");
            });
    var store = new InMemoryAutoScalerStateStore<String, JobAutoScalerContext<String>>();
    var executor = new ScalingExecutor<>(outcome, store);
    scaler =
        new JobAutoScalerImpl<>(
            collector, new ScalingMetricEvaluator(), executor, outcome, outcome, store);

    field(JobAutoScalerImpl.class, "clock").set(scaler, clock);
    field(ScalingMetricCollector.class, "clock").set(collector, clock);
    // This one times the delay before a scale-down. On real time, none would ever come.
    Object vertexScaler = field(ScalingExecutor.class, "jobVertexScaler").get(executor);
    field(JobVertexScaler.class, "clock").set(vertexScaler, clock);
  }

  /**
   * Runs one cycle, and returns the parallelism for each vertex, or none before the first choice.
   */
  List<String> scale(Instant now, Instant runningSince, List<Vertex> vertices) throws Exception {
    clock.set(now);
    collector.show(runningSince, vertices);
    scaler.scale(context);
    Map<String, String> chosen = outcome.parallelisms();
    if (chosen.isEmpty()) {
      return List.of();
    }
    return vertices.stream().map(vertex -> chosen.get(vertex.info().getId().toString())).toList();
  }

  private static Field field(Class<?> owner, String name) throws NoSuchFieldException {
    Field field = owner.getDeclaredField(name);
    field.setAccessible(true);
    return field;
  }
}
