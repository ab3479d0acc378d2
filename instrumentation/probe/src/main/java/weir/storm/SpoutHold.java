package weir.storm;

import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.storm.Config;
import org.apache.storm.Constants;
import org.apache.storm.cluster.IStormClusterState;
import org.apache.storm.generated.Assignment;
import org.apache.storm.generated.RebalanceOptions;
import org.apache.storm.generated.StormBase;
import org.apache.storm.generated.TopologyStatus;
import org.apache.storm.utils.ObjectReader;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps a worker's spouts deactivated after a rebalance that will end the worker. Nimbus activates
 * the topology before the supervisors act, so the spouts would fill the queues just drained.
 *
 * <p>Storm writes the topology's status into a flag that the executors read. During a hold it is
 * given another flag to write to. It asks only ZooKeeper, so it needs no sidecar.
 */
final class SpoutHold {
  private static final Logger LOG = LoggerFactory.getLogger(SpoutHold.class);
  private static final String FLAG = "isTopologyActive";
  private static final String BLOB_INTERVAL = "supervisor.localizer.update.blob.interval.secs";
  private static final long POLL_MILLIS = 50;
  private static final long MARGIN_SECONDS = 20;

  private final Object worker;
  private final IStormClusterState cluster;
  private final String topology;
  private final AtomicBoolean executorsFlag;
  private final long timeout;

  /** It is null while there is no hold. */
  private AtomicBoolean stormsFlag;

  private boolean wasActive;
  private boolean restartsAll;
  private long activatedAt;

  /** The worker is Storm's WorkerState. Its executors must all have been built. */
  SpoutHold(Object worker, Map<String, Object> conf) throws ReflectiveOperationException {
    this.worker = worker;
    cluster = Internals.get(worker, "stormClusterState", IStormClusterState.class);
    topology = Internals.get(worker, "topologyId", String.class);
    executorsFlag = Internals.get(worker, FLAG, AtomicBoolean.class);
    // The supervisor fetches new settings, and the worker its assignment, at these intervals.
    long seconds =
        MARGIN_SECONDS
            + ObjectReader.getInt(conf.get(BLOB_INTERVAL), 30)
            + ObjectReader.getInt(conf.get(Config.TASK_REFRESH_POLL_SECS), 10);
    timeout = TimeUnit.SECONDS.toNanos(seconds);
  }

  /** Runs until it is interrupted. The source gives null until the executors run. */
  static void watch(Callable<SpoutHold> source) {
    try {
      SpoutHold hold = null;
      while (true) {
        if (hold == null) {
          hold = source.call();
        } else {
          hold.poll(System.nanoTime());
        }
        Thread.sleep(POLL_MILLIS);
      }
    } catch (InterruptedException workerEnds) {
      Thread.currentThread().interrupt();
    } catch (Exception | LinkageError failure) {
      LOG.warn("Weir cannot keep spouts closed after a rebalance here", failure);
    }
  }

  /** Whatever goes wrong, it leaves the spouts to Storm. */
  void poll(long now) throws ReflectiveOperationException {
    boolean holds = false;
    try {
      holds = stormsFlag == null ? begins() : continues(now);
    } catch (RuntimeException unreadable) {
      LOG.warn("Weir cannot tell whether this worker will be replaced", unreadable);
    } finally {
      if (!holds && stormsFlag != null) {
        release();
      }
    }
  }

  private boolean begins() throws ReflectiveOperationException {
    boolean active = executorsFlag.get();
    boolean deactivated = wasActive && !active;
    wasActive = active;
    if (!deactivated) {
      return false;
    }
    // Before asking ZooKeeper, as a short drain may end meanwhile.
    stormsFlag = new AtomicBoolean();
    Internals.set(worker, FLAG, stormsFlag);
    // A callback would take the place of Storm's own.
    StormBase base = cluster.stormBase(topology, null);
    if (base == null || base.get_status() == TopologyStatus.INACTIVE) {
      return false;
    }
    restartsAll = base.get_status() == TopologyStatus.REBALANCING && drainsForOverrides(base);
    return true;
  }

  private boolean continues(long now) throws ReflectiveOperationException {
    if (executorsFlag.get()) {
      // Storm activated the spouts just as the flags were swapped.
      stormsFlag.set(true);
      return false;
    }
    boolean active = stormsFlag.get();
    boolean activated = active && !wasActive;
    wasActive = active;
    if (activated) {
      activatedAt = now;
      boolean ends = restartsAll || !keepsItsExecutors();
      if (ends) {
        LOG.info("Weir keeps the spouts closed, as the rebalance replaces this worker");
      }
      return ends;
    }
    if (active && now - activatedAt > timeout) {
      LOG.warn("Weir opens the spouts again, as this worker was not replaced");
      return false;
    }
    return true;
  }

  private void release() throws ReflectiveOperationException {
    Internals.set(worker, FLAG, executorsFlag);
    if (stormsFlag.get()) {
      executorsFlag.set(true);
    }
    stormsFlag = null;
  }

  /** Overrides change the topology's files, for which supervisors restart all its workers. */
  private static boolean drainsForOverrides(StormBase base) {
    RebalanceOptions options = base.get_topology_action_options().get_rebalance_options();
    String settings = options.get_topology_conf_overrides();
    boolean overrides =
        settings != null && !settings.isEmpty()
            || options.get_topology_resources_overrides_size() > 0;
    return overrides && options.get_wait_secs() > 0;
  }

  /** Nimbus stores the new assignment before it activates the topology. */
  private boolean keepsItsExecutors() throws ReflectiveOperationException {
    Assignment assignment = cluster.remoteAssignmentInfo(topology, null);
    if (assignment == null) {
      return false;
    }
    String node = Internals.get(worker, "assignmentId", String.class);
    long port = Internals.get(worker, "port", Integer.class);
    Set<List<Long>> assigned = new HashSet<>();
    assigned.add(Constants.SYSTEM_EXECUTOR_ID);
    assignment
        .get_executor_node_port()
        .forEach(
            (executor, slot) -> {
              if (slot.get_node().equals(node) && slot.get_port().contains(port)) {
                assigned.add(executor);
              }
            });
    return assigned.equals(Internals.get(worker, "localExecutors", Set.class));
  }
}
