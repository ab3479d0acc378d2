package weir.rival;

import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.autoscaler.JobAutoScalerContext;
import org.apache.flink.autoscaler.ScalingMetricCollector;
import org.apache.flink.autoscaler.metrics.FlinkMetric;
import org.apache.flink.autoscaler.state.AutoScalerStateStore;
import org.apache.flink.autoscaler.topology.JobTopology;
import org.apache.flink.runtime.jobgraph.JobVertexID;
import org.apache.flink.runtime.rest.messages.job.JobDetailsInfo;
import org.apache.flink.runtime.rest.messages.job.metrics.AggregatedMetric;
import org.apache.flink.runtime.rest.messages.job.metrics.Metric;

/** Replaces the REST calls of Flink's collector, and leaves its windows and arithmetic alone. */
final class Collector extends ScalingMetricCollector<String, JobAutoScalerContext<String>> {
  private Instant runningSince = Instant.EPOCH;
  private List<Vertex> vertices = List.of();

  void show(Instant runningSince, List<Vertex> vertices) {
    this.runningSince = runningSince;
    this.vertices = vertices;
  }

  /** The details go only to the next two methods, which do without. */
  @Override
  public JobDetailsInfo getJobDetailsInfo(JobAutoScalerContext<String> context, Duration timeout) {
    return null;
  }

  @Override
  protected Instant getJobRunningTs(JobDetailsInfo details) {
    return runningSince;
  }

  @Override
  protected JobTopology getJobTopology(
      JobAutoScalerContext<String> context,
      AutoScalerStateStore<String, JobAutoScalerContext<String>> store,
      JobDetailsInfo details) {
    return new JobTopology(vertices.stream().map(Vertex::info).toList());
  }

  @Override
  protected Map<JobVertexID, Map<String, FlinkMetric>> queryFilteredMetricNames(
      JobAutoScalerContext<String> context, JobTopology topology) {
    return Map.of();
  }

  @Override
  protected Map<JobVertexID, Map<FlinkMetric, AggregatedMetric>> queryAllAggregatedMetrics(
      JobAutoScalerContext<String> context, Map<JobVertexID, Map<String, FlinkMetric>> names) {
    Map<JobVertexID, Map<FlinkMetric, AggregatedMetric>> metrics = new HashMap<>();
    for (Vertex vertex : vertices) {
      metrics.put(vertex.info().getId(), vertex.metrics());
    }
    return metrics;
  }

  @Override
  protected Map<FlinkMetric, Metric> queryJmMetrics(JobAutoScalerContext<String> context) {
    // Flink would throw and catch an exception in each cycle if these were missing.
    int slots = vertices.stream().mapToInt(v -> v.info().getParallelism()).max().orElse(0);
    return Map.of(
        FlinkMetric.NUM_TASK_SLOTS_TOTAL, new Metric("", Integer.toString(slots)),
        FlinkMetric.NUM_TASK_SLOTS_AVAILABLE, new Metric("", "0"));
  }

  /** Empty means no memory pressure. Null would stop all scaling. */
  @Override
  protected Map<FlinkMetric, AggregatedMetric> queryTmMetrics(
      JobAutoScalerContext<String> context) {
    return Map.of();
  }
}
