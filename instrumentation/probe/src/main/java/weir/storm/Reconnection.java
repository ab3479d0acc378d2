package weir.storm;

import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.storm.daemon.StormCommon;
import org.apache.storm.generated.Assignment;
import org.apache.storm.generated.NodeInfo;

/** Connects a worker that a rebalance leaves running to those that it starts. */
final class Reconnection {
  private final StormWorker worker;
  private final Map<Integer, NodeInfo> routes;

  /** The slots that are used again by another worker, until the old one is seen to be gone. */
  private final Set<NodeInfo> stillOld = new HashSet<>();

  Reconnection(StormWorker worker, Assignment before, Assignment after) {
    this.worker = worker;
    routes = StormCommon.taskToNodeport(after.get_executor_node_port());
    for (NodeInfo slot : new HashSet<>(before.get_executor_node_port().values())) {
      if (!executorsIn(slot, before).equals(executorsIn(slot, after))) {
        stillOld.add(slot);
      }
    }
  }

  /** Returns none for a missing assignment. */
  static Set<List<Long>> executorsIn(NodeInfo slot, Assignment assignment) {
    Set<List<Long>> executors = new HashSet<>();
    if (assignment != null) {
      assignment
          .get_executor_node_port()
          .forEach(
              (executor, at) -> {
                if (at.equals(slot)) {
                  executors.add(executor);
                }
              });
    }
    return executors;
  }

  /** Takes the next step, and tells whether all that the worker sends would now arrive. */
  boolean advance() {
    Map<Integer, NodeInfo> present = worker.routes();
    if (!routes.entrySet().containsAll(present.entrySet())) {
      worker.refreshAssignment();
      return false;
    }
    Set<NodeInfo> peers = new HashSet<>(present.values());
    peers.remove(worker.slot());
    boolean connected = true;
    for (NodeInfo peer : peers) {
      if (!worker.connect(peer)) {
        stillOld.remove(peer);
        connected = false;
      }
      connected &= !stillOld.contains(peer);
    }
    return connected;
  }
}
