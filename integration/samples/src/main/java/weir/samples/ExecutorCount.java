package weir.samples;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntSupplier;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.thrift.TException;
import org.apache.storm.utils.NimbusClient;

/**
 * How many executors a component has now. A worker is told only its own, and may outlive a
 * rebalance, so this keeps asking Nimbus.
 */
final class ExecutorCount implements IntSupplier {
  private static final long PERIOD_MILLIS = 5_000;
  private static final Map<String, ExecutorCount> SHARED = new ConcurrentHashMap<>();

  private volatile int count = 1;

  private ExecutorCount() {}

  static IntSupplier of(Map<String, Object> conf, TopologyContext context) {
    String topology = context.getStormId();
    String component = context.getThisComponentId();
    return SHARED.computeIfAbsent(
        topology + "/" + component, k -> follow(conf, topology, component));
  }

  private static ExecutorCount follow(Map<String, Object> conf, String topology, String component) {
    ExecutorCount executors = new ExecutorCount();
    try {
      executors.refresh(conf, topology, component);
    } catch (TException e) {
      throw new IllegalStateException("cannot ask Nimbus for the executors of " + component, e);
    }
    Background.every(
        PERIOD_MILLIS, "executor-count", () -> executors.refresh(conf, topology, component));
    return executors;
  }

  private void refresh(Map<String, Object> conf, String topology, String component)
      throws TException {
    try (NimbusClient nimbus = NimbusClient.Builder.withConf(conf).build()) {
      long found =
          nimbus.getClient().getTopologyInfo(topology).get_executors().stream()
              .filter(executor -> executor.get_component_id().equals(component))
              .count();
      if (found > 0) {
        count = (int) found;
      }
    }
  }

  @Override
  public int getAsInt() {
    return count;
  }
}
