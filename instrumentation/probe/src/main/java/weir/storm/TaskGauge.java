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

/**
 * One of Storm's gauges, for each task of this worker that has it. It never reads any other gauge,
 * because some call out to a broker.
 */
final class TaskGauge extends MetricRegistryListener.Base {
  private final Pattern fullName;
  private final Map<Integer, Gauge<?>> byTask = new ConcurrentHashMap<>();

  private TaskGauge(String name, int port) {
    fullName = Pattern.compile("\\.(\\d{1,9})\\." + port + "-" + Pattern.quote(name) + "$");
  }

  /** Follows the gauge of that name, whether it is registered already or later. */
  static TaskGauge follow(String name, int port) {
    TaskGauge gauge = new TaskGauge(name, port);
    SharedMetricRegistries.getOrCreate(Constants.WORKER_METRICS_REGISTRY).addListener(gauge);
    return gauge;
  }

  @Override
  public void onGaugeAdded(String name, Gauge<?> gauge) {
    Matcher match = fullName.matcher(name);
    if (match.find()) {
      byTask.put(Integer.valueOf(match.group(1)), gauge);
    }
  }

  boolean existsFor(int task) {
    return byTask.containsKey(task);
  }

  /** Returns the sum over some tasks, or -1 unless each gives a number that is not negative. */
  long sum(Collection<Integer> tasks) {
    double sum = 0;
    for (int task : tasks) {
      Gauge<?> gauge = byTask.get(task);
      Object value = gauge == null ? null : gauge.getValue();
      double reading = value instanceof Number ? ((Number) value).doubleValue() : -1;
      if (!Double.isFinite(reading) || reading < 0) {
        return -1;
      }
      sum += reading;
    }
    return Math.round(sum);
  }
}
