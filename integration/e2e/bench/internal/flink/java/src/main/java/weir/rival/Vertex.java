package weir.rival;

import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.autoscaler.metrics.FlinkMetric;
import org.apache.flink.autoscaler.topology.IOMetrics;
import org.apache.flink.autoscaler.topology.ShipStrategy;
import org.apache.flink.autoscaler.topology.VertexInfo;
import org.apache.flink.runtime.jobgraph.JobVertexID;
import org.apache.flink.runtime.rest.messages.job.metrics.AggregatedMetric;

/** What Flink's REST API would say of one vertex. */
record Vertex(VertexInfo info, Map<FlinkMetric, AggregatedMetric> metrics) {
  /**
   * Reads vertices, each of which has these words:
   *
   * <pre>
   * PARALLELISM MAX_PARALLELISM
   * RECORDS_IN RECORDS_OUT BUSY_MS   totals since the job began to run
   * BUSY_MIN BUSY_MAX BUSY_MEAN      over the subtasks, in milliseconds per second
   * </pre>
   *
   * <p>A source goes on with "source PARTITIONS BACKLOG RECORDS_PER_SECOND BACKPRESSURE_MEAN", and
   * any other with "POSITION SHIP_STRATEGY" for each input, which must be an earlier vertex.
   */
  static List<Vertex> parse(List<String> descriptions) {
    List<Vertex> vertices = new ArrayList<>();
    for (String description : descriptions) {
      vertices.add(parse(description.split(" "), vertices));
    }
    return vertices;
  }

  private static Vertex parse(String[] words, List<Vertex> earlier) {
    boolean source = words[8].equals("source");
    Map<JobVertexID, ShipStrategy> inputs = new HashMap<>();
    for (int i = 8; !source && i < words.length; i += 2) {
      Vertex sender = earlier.get(Integer.parseInt(words[i]));
      inputs.put(sender.info.getId(), ShipStrategy.valueOf(words[i + 1]));
    }
    long recordsIn = Long.parseLong(words[2]);
    VertexInfo info =
        new VertexInfo(
            new JobVertexID(earlier.size(), 0),
            inputs,
            Integer.parseInt(words[0]),
            Integer.parseInt(words[1]),
            new IOMetrics(recordsIn, Long.parseLong(words[3]), Double.parseDouble(words[4])));

    Map<FlinkMetric, AggregatedMetric> metrics = new EnumMap<>(FlinkMetric.class);
    metrics.put(FlinkMetric.BUSY_TIME_PER_SEC, spread(words[5], words[6], words[7]));
    if (source) {
      info.setNumSourcePartitions(Integer.parseInt(words[9]));
      metrics.put(FlinkMetric.SOURCE_TASK_NUM_RECORDS_IN, sum(words[2]));
      metrics.put(FlinkMetric.PENDING_RECORDS, sum(words[10]));
      metrics.put(FlinkMetric.SOURCE_TASK_NUM_RECORDS_IN_PER_SEC, sum(words[11]));
      metrics.put(FlinkMetric.BACKPRESSURE_TIME_PER_SEC, mean(words[12]));
    }
    return new Vertex(info, metrics);
  }

  private static AggregatedMetric spread(String min, String max, String mean) {
    return new AggregatedMetric(
        "", Double.valueOf(min), Double.valueOf(max), Double.valueOf(mean), null, null);
  }

  private static AggregatedMetric mean(String mean) {
    return new AggregatedMetric("", null, null, Double.valueOf(mean), null, null);
  }

  private static AggregatedMetric sum(String sum) {
    return new AggregatedMetric("", null, null, null, Double.valueOf(sum), null);
  }
}
