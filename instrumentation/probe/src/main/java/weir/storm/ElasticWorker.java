package weir.storm;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.apache.storm.Config;
import org.apache.storm.Constants;
import org.apache.storm.daemon.StormCommon;
import org.apache.storm.daemon.worker.WorkerState;
import org.apache.storm.generated.Assignment;
import org.apache.storm.generated.NodeInfo;
import org.apache.storm.messaging.IContext;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.utils.ObjectReader;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import weir.probe.KeyRouter;
import weir.probe.KeyRoutes;
import weir.probe.Peer;
import weir.probe.Peers;
import weir.probe.SpreadRoutes;
import weir.probe.WorkerMeter;

/**
 * Runs the {@link Peers} of one worker of an elastic topology, base or extra. The assignment is
 * read on a thread of its own, so that routing goes on while ZooKeeper is away.
 */
final class ElasticWorker {
  private static final Logger LOG = LoggerFactory.getLogger(ElasticWorker.class);
  private static final long ASSIGNMENT_POLL_MILLIS = 1000;

  final Peers peers;

  private final WorkerProbe probe;
  private final ExtraWorkerTasks layout;
  private final String topology;
  private final int lastTask;
  private final Set<Integer> ownTasks;
  private final Thread exchanger = WorkerMeter.daemon("weir-peers", this::exchangeUntilStopped);
  private final Thread reader = WorkerMeter.daemon("weir-assignment", this::readUntilStopped);
  private volatile RunningWorker worker;
  private volatile Assignment assignment;

  /** These three are the exchanger's. A peer is known by its slot and its executors. */
  private Map<List<Object>, Peer> members = new HashMap<>();

  private Assignment applied;
  private boolean assigned;

  ElasticWorker(WorkerProbe probe, Map<String, Object> conf, TopologyContext context) {
    this.probe = probe;
    topology = context.getStormId();
    layout = new ExtraWorkerTasks(conf, context.getTaskToComponent());
    lastTask = Collections.max(context.getTaskToComponent().keySet());
    ownTasks = new HashSet<>(context.getThisWorkerTasks());
    ownTasks.remove((int) Constants.SYSTEM_TASK_ID);
    long timeout = ObjectReader.getInt(conf.get(Config.TOPOLOGY_MESSAGE_TIMEOUT_SECS), 30);
    List<KeyRouter> keyed = new ArrayList<>();
    layout.keyedStages().forEach((name, stage) -> keyed.add(new KeyRouter(name, stage, ownTasks)));
    peers =
        new Peers(
            probe.meter,
            new SpreadRoutes(layout.stages()),
            new KeyRoutes(keyed),
            Collections.min(ownTasks),
            layout.numberOf(ownTasks),
            TimeUnit.SECONDS.toNanos(timeout));
  }

  boolean holds(int task) {
    return ownTasks.contains(task);
  }

  void start() {
    probe.meter.exchangesWith(peers);
    reader.start();
    exchanger.start();
  }

  void stop() {
    reader.interrupt();
    exchanger.interrupt();
  }

  private void readUntilStopped() {
    try {
      worker = new RunningWorker(probe.wakeSupport.worker());
      while (true) {
        readAssignment();
        Thread.sleep(ASSIGNMENT_POLL_MILLIS);
      }
    } catch (InterruptedException workerEnds) {
      Thread.currentThread().interrupt();
    } catch (ReflectiveOperationException | RuntimeException | LinkageError failure) {
      LOG.warn("Weir cannot find this worker's peers, so it sends to base workers only", failure);
    }
  }

  private void readAssignment() {
    Assignment latest;
    try {
      latest = worker.peekAssignment();
    } catch (RuntimeException unreachable) {
      LOG.debug("Weir goes on with the assignment that it last read", unreachable);
      return;
    }
    if (latest == null) {
      return;
    }
    assignment = latest;
    Map<Integer, NodeInfo> routes = StormCommon.taskToNodeport(latest.get_executor_node_port());
    routes.keySet().retainAll(worker.targets());
    // With other executors, a refresh would end the worker before its supervisor does.
    if (!routes.equals(worker.routes()) && isAssigned(latest)) {
      worker.refreshAssignment();
    }
  }

  private boolean isAssigned(Assignment latest) {
    return worker.executors().equals(Reconnection.executorsIn(worker.slot(), latest));
  }

  private void exchangeUntilStopped() {
    try {
      IContext network = probe.transport.newContext();
      WorkerState state = probe.wakeSupport.worker();
      while (true) {
        if (assignment != null && probe.meter.hasStarted()) {
          updateMembers(network);
          boolean hasUnsent = state.getTransferQueue().size() > 0;
          List<Peer> all = new ArrayList<>(members.values());
          peers.exchange(all, assigned && probe.isOn(), hasUnsent, System.nanoTime());
        }
        Thread.sleep(Peers.ROUND_MILLIS);
      }
    } catch (InterruptedException workerEnds) {
      Thread.currentThread().interrupt();
    } catch (ReflectiveOperationException | RuntimeException | LinkageError failure) {
      LOG.warn("Weir cannot reach this worker's peers, so it sends to base workers only", failure);
    } finally {
      peers.routes.fallBack();
      peers.keys.setPeers(Collections.emptyList());
    }
  }

  private void updateMembers(IContext network) {
    Assignment latest = assignment;
    if (latest.equals(applied)) {
      return;
    }
    applied = latest;
    assigned = isAssigned(latest);
    Map<List<Object>, Peer> before = members;
    members = new HashMap<>();
    for (NodeInfo slot : new HashSet<>(latest.get_executor_node_port().values())) {
      if (!slot.equals(worker.slot())) {
        Set<List<Long>> executors = Reconnection.executorsIn(slot, latest);
        List<Object> key = Arrays.asList(slot, executors);
        String host = latest.get_node_host().get(slot.get_node());
        members.put(
            key,
            before.containsKey(key) ? before.get(key) : newPeer(network, host, slot, executors));
      }
    }
  }

  private Peer newPeer(IContext network, String host, NodeInfo slot, Set<List<Long>> executors) {
    List<Integer> firstTasks = new ArrayList<>();
    List<Integer> tasks = new ArrayList<>();
    for (List<Long> executor : executors) {
      firstTasks.add(executor.get(0).intValue());
      tasks.addAll(StormCommon.executorIdToTasks(executor));
    }
    List<Integer> targets =
        tasks.stream().filter(worker.targets()::contains).collect(Collectors.toList());
    int port = slot.get_port().iterator().next().intValue();
    StatusLink statuses =
        new StatusLink(flags -> network.connect(topology, host, port, flags), lastTask);
    return new Peer(
        firstTasks,
        layout.numberOf(firstTasks),
        new StormPeerLink(worker, probe.transport, slot, tasks, targets, statuses));
  }
}
