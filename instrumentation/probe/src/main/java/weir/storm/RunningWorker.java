package weir.storm;

import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.storm.Constants;
import org.apache.storm.StormTimer;
import org.apache.storm.cluster.IStormClusterState;
import org.apache.storm.daemon.worker.WorkerState;
import org.apache.storm.generated.Assignment;
import org.apache.storm.generated.NodeInfo;
import org.apache.storm.generated.StormBase;
import org.apache.storm.messaging.IConnection;
import org.apache.storm.messaging.netty.Client;

/** The real worker, through Storm's own state. */
final class RunningWorker implements StormWorker {
  private final WorkerState state;
  private final IStormClusterState cluster;
  private final NodeInfo slot;
  private final AtomicBoolean active;
  private final StormTimer refreshTimer;
  private final AtomicReference<?> routes;
  private final Set<Integer> targets = new HashSet<>();
  private final AtomicBoolean reassigned = new AtomicBoolean();
  private final AtomicBoolean refreshDue = new AtomicBoolean();

  RunningWorker(WorkerState state) throws ReflectiveOperationException {
    this.state = state;
    cluster = Internals.get(state, "stormClusterState", IStormClusterState.class);
    String node = Internals.get(state, "assignmentId", String.class);
    slot = new NodeInfo(node, Collections.singleton((long) state.getPort()));
    active = Internals.get(state, "isTopologyActive", AtomicBoolean.class);
    refreshTimer = Internals.get(state, "refreshConnectionsTimer", StormTimer.class);
    routes = Internals.get(state, "cachedTaskToNodePort", AtomicReference.class);
    for (Object task : Internals.get(state, "outboundTasks", Set.class)) {
      targets.add((Integer) task);
    }
  }

  /** Lets the executors start if all connections are up. Storm looks only once a second. */
  static void startIfConnected(WorkerState state) throws ReflectiveOperationException {
    if (state.areAllConnectionsReady()) {
      Internals.get(state, "isWorkerActive", CountDownLatch.class).countDown();
    }
  }

  @Override
  public NodeInfo slot() {
    return slot;
  }

  @Override
  public Set<List<Long>> executors() {
    Set<List<Long>> own = new HashSet<>(state.getLocalExecutors());
    own.remove(Constants.SYSTEM_EXECUTOR_ID);
    return own;
  }

  @Override
  public boolean isActive() {
    return active.get();
  }

  @Override
  public StormBase readBase() {
    // A callback would take the place of Storm's own.
    return cluster.stormBase(state.getTopologyId(), null);
  }

  @Override
  public Assignment readAssignment() {
    reassigned.set(false);
    return cluster.remoteAssignmentInfo(state.getTopologyId(), () -> reassigned.set(true));
  }

  /** Reads the assignment, or null. ZooKeeper's one watch on it is left to the handover. */
  Assignment peekAssignment() {
    return cluster.remoteAssignmentInfo(state.getTopologyId(), null);
  }

  /** Returns the tasks to which it may send, whether or not they have a place. */
  Set<Integer> targets() {
    return targets;
  }

  @Override
  public boolean isReassigned() {
    return reassigned.get();
  }

  @Override
  public void refreshAssignment() {
    // On Storm's own timer, as two refreshes at once would corrupt the connections.
    if (refreshDue.compareAndSet(false, true)) {
      Runnable refresh =
          () -> {
            state.refreshConnections();
            refreshDue.set(false);
          };
      refreshTimer.schedule(0, refresh, false, 0);
    }
  }

  @Override
  @SuppressWarnings("unchecked")
  public Map<Integer, NodeInfo> routes() {
    return (Map<Integer, NodeInfo>) routes.get();
  }

  @Override
  public boolean connect(NodeInfo slot) {
    IConnection connection = state.getCachedNodeToPortSocket().get().get(slot);
    if (connection == null) {
      return false;
    }
    boolean ready = WorkerState.isConnectionReady(connection);
    if (!ready && connection instanceof Client) {
      try {
        // Left alone, it tries again only when it has dropped a tuple, or after 30 s.
        Internals.call(connection, "getConnectedChannel");
      } catch (ReflectiveOperationException failure) {
        throw new IllegalStateException(failure);
      }
    }
    return ready;
  }
}
