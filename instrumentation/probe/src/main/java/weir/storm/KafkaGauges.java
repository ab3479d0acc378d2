package weir.storm;

import com.codahale.metrics.Gauge;
import com.codahale.metrics.MetricRegistryListener;
import com.codahale.metrics.SharedMetricRegistries;
import java.util.Collection;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.storm.Constants;
import weir.probe.Positions;

/** The two gauges for each partition that a KafkaSpout answers without calling a broker. */
final class KafkaGauges extends MetricRegistryListener.Base {
  /** Keeps a report within its limit, however long the topics' names are. */
  private static final int MAX_PARTITIONS = 8192;

  private final Pattern fullName;
  private final Map<String, Partition> partitions = new ConcurrentHashMap<>();

  private KafkaGauges(int port) {
    fullName =
        Pattern.compile(
            "\\.(\\d{1,9})\\."
                + port
                + "-kafkaOffset\\.([\\w.-]{1,249})/partition_(\\d{1,9})"
                + "/latest(Emitted|Completed)Offset$");
  }

  static KafkaGauges follow(int port) {
    KafkaGauges gauges = new KafkaGauges(port);
    SharedMetricRegistries.getOrCreate(Constants.WORKER_METRICS_REGISTRY).addListener(gauges);
    return gauges;
  }

  @Override
  public void onGaugeAdded(String name, Gauge<?> gauge) {
    Matcher match = fullName.matcher(name);
    if (!match.find() || partitions.size() > MAX_PARTITIONS) {
      return;
    }
    Partition partition =
        partitions.computeIfAbsent(name.substring(0, match.end(3)), key -> new Partition(match));
    if (match.group(4).equals("Emitted")) {
      partition.emitted = gauge;
    } else {
      partition.committed = gauge;
    }
  }

  void list(Collection<Integer> tasks, Positions.Sink sink) {
    for (Partition partition : partitions.values()) {
      long next = tasks.contains(partition.task) ? partition.next() : -1;
      if (next >= 0) {
        sink.accept(partition.topic, partition.number, next);
      }
    }
  }

  private static final class Partition {
    final int task;
    final String topic;
    final int number;
    volatile Gauge<?> emitted;
    volatile Gauge<?> committed;

    Partition(Matcher name) {
      task = Integer.parseInt(name.group(1));
      topic = name.group(2);
      number = Integer.parseInt(name.group(3));
    }

    /** Until the first emit the one gauge reads 0, and the other is where reading begins. */
    long next() {
      long last = read(emitted);
      long resumeAt = read(committed);
      return last < 0 || resumeAt < 0 ? -1 : Math.max(resumeAt, last == 0 ? 0 : last + 1);
    }

    private static long read(Gauge<?> gauge) {
      try {
        Object value = gauge == null ? null : gauge.getValue();
        return value instanceof Long ? (Long) value : -1;
      } catch (RuntimeException notTracked) {
        // The partition has gone to another task, or the spout does not wait for acks.
        return -1;
      }
    }
  }
}
