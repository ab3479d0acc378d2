package weir.scheduler;

import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.apache.storm.Config;
import org.apache.storm.scheduler.Cluster;
import org.apache.storm.scheduler.ExecutorDetails;
import org.apache.storm.scheduler.SchedulerAssignment;
import org.apache.storm.scheduler.SupervisorDetails;
import org.apache.storm.scheduler.TopologyDetails;
import org.apache.storm.scheduler.WorkerSlot;

/**
 * Moves the new workers of a rebalance off the ports of the old ones, to free ports of the same
 * supervisors. A supervisor takes seconds to use a port again, and starts a worker on a free one at
 * once.
 */
final class FreshSlots {
  private static final String PROBE_HOOK = "weir.storm.CountingHook";

  /** A rebalance shows a topology's slots as free, so the last ones are remembered. */
  private Map<String, Map<WorkerSlot, Set<ExecutorDetails>>> remembered = new HashMap<>();

  /** Changes the usual scheduler's result. The cluster before it tells what is in a rebalance. */
  void move(Collection<TopologyDetails> topologies, Cluster before, Cluster result) {
    Map<String, Map<WorkerSlot, Set<ExecutorDetails>>> latest = new HashMap<>();
    for (TopologyDetails topology : topologies) {
      String id = topology.getId();
      if (hasProbe(topology)) {
        if (workersOf(before, id).isEmpty() && remembered.containsKey(id)) {
          move(id, remembered.get(id), result);
        }
        latest.put(id, workersOf(result, id));
      }
    }
    remembered = latest;
  }

  private static void move(String id, Map<WorkerSlot, Set<ExecutorDetails>> old, Cluster cluster) {
    workersOf(cluster, id)
        .forEach(
            (slot, executors) -> {
              // One with the same executors goes on running.
              boolean replaces = old.containsKey(slot) && !old.get(slot).equals(executors);
              WorkerSlot fresh = replaces ? freeSlotBeside(slot, old.keySet(), cluster) : null;
              if (fresh != null) {
                cluster.freeSlot(slot);
                cluster.assign(fresh, id, executors);
              }
            });
  }

  /** Returns null if the supervisor has none. */
  private static WorkerSlot freeSlotBeside(WorkerSlot slot, Set<WorkerSlot> old, Cluster cluster) {
    SupervisorDetails supervisor = cluster.getSupervisorById(slot.getNodeId());
    return cluster.getAvailableSlots(supervisor).stream()
        .filter(free -> !old.contains(free))
        .min(Comparator.comparingInt(WorkerSlot::getPort))
        .orElse(null);
  }

  /** Only the probe keeps the old spouts from emitting while the new ones do. */
  private static boolean hasProbe(TopologyDetails topology) {
    Object hooks = topology.getConf().get(Config.TOPOLOGY_AUTO_TASK_HOOKS);
    return hooks instanceof Collection && ((Collection<?>) hooks).contains(PROBE_HOOK);
  }

  static Map<WorkerSlot, Set<ExecutorDetails>> workersOf(Cluster cluster, String id) {
    SchedulerAssignment assignment = cluster.getAssignmentById(id);
    if (assignment == null) {
      return Collections.emptyMap();
    }
    Map<WorkerSlot, Set<ExecutorDetails>> workers = new HashMap<>();
    assignment
        .getSlotToExecutors()
        .forEach((slot, executors) -> workers.put(slot, new HashSet<>(executors)));
    return workers;
  }
}
