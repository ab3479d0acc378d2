package weir.storm;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.apache.storm.generated.Assignment;
import org.apache.storm.generated.NodeInfo;
import org.apache.storm.generated.RebalanceOptions;
import org.apache.storm.generated.StormBase;
import org.apache.storm.generated.TopologyActionOptions;
import org.apache.storm.generated.TopologyStatus;
import org.apache.storm.spout.CheckpointSpout;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import weir.probe.Drain;
import weir.probe.ExecutorMeter;
import weir.probe.Sidecar;
import weir.probe.WorkerMeter;

class HandoverTest {
  private static final List<Long> SPOUT = List.of(1L, 1L);
  private static final List<Long> BOLT = List.of(2L, 3L);
  private static final NodeInfo HERE = new NodeInfo("node", Set.of(6700L));
  private static final NodeInfo OTHER_PORT = new NodeInfo("node", Set.of(6701L));
  private static final NodeInfo OTHER_NODE = new NodeInfo("other", Set.of(6700L));

  private final RebalanceOptions options = new RebalanceOptions();
  private final Cluster storm = new Cluster();
  private final SpoutGate spout = new SpoutGate(new ExecutorMeter(), List.of(1));
  private final SpoutGate checkpoints = new SpoutGate(new ExecutorMeter(), List.of(4));
  private final Drain drain = new WorkerMeter("words-1", 6700).drain();
  private final Drain barrier = new WorkerMeter("words-1", 6700).barrier();
  private Handover handover;
  private long now;

  /** The worker has the spout, and sends to the bolt. */
  private static final class Cluster implements StormWorker {
    final StormBase base = new StormBase();
    final Set<NodeInfo> up = new HashSet<>(Set.of(OTHER_PORT));
    Assignment assignment = new Assignment();
    Map<Integer, NodeInfo> routes = Map.of(2, OTHER_PORT);
    boolean reassigned;
    boolean zookeeperIsDown;
    boolean refreshed;

    void assign(Map<List<Long>, NodeInfo> slots) {
      assignment = new Assignment();
      assignment.set_executor_node_port(slots);
      reassigned = true;
    }

    @Override
    public NodeInfo slot() {
      return HERE;
    }

    @Override
    public Set<List<Long>> executors() {
      return Set.of(SPOUT);
    }

    @Override
    public boolean isActive() {
      return base.get_status() == TopologyStatus.ACTIVE;
    }

    @Override
    public StormBase readBase() {
      return base;
    }

    @Override
    public Assignment readAssignment() {
      if (zookeeperIsDown) {
        throw new IllegalStateException("connection lost");
      }
      reassigned = false;
      return assignment;
    }

    @Override
    public boolean isReassigned() {
      return reassigned;
    }

    @Override
    public void refreshAssignment() {
      refreshed = true;
    }

    @Override
    public Map<Integer, NodeInfo> routes() {
      return routes;
    }

    @Override
    public boolean connect(NodeInfo slot) {
      return up.contains(slot);
    }
  }

  @BeforeEach
  void run() {
    options.set_wait_secs(30);
    storm.base.set_topology_action_options(TopologyActionOptions.rebalance_options(options));
    storm.assign(Map.of(SPOUT, HERE, BOLT, OTHER_PORT));
    SpoutGates gates = new SpoutGates(gate -> true);
    gates.add("source", spout);
    gates.add(CheckpointSpout.CHECKPOINT_COMPONENT_ID, checkpoints);
    handover = new Handover(storm, gates, drain, barrier, Map.of());
    enter(TopologyStatus.ACTIVE);
  }

  private void pass(long seconds) {
    now += TimeUnit.SECONDS.toNanos(seconds);
    handover.poll(now);
    handover.poll(now);
  }

  private void enter(TopologyStatus status) {
    storm.base.set_status(status);
    pass(0);
  }

  private void rebalance(NodeInfo spoutSlot, NodeInfo boltSlot) {
    enter(TopologyStatus.REBALANCING);
    pass(99);
    assertTrue(spout.isClosed());
    storm.assign(Map.of(SPOUT, spoutSlot, BOLT, boltSlot));
    enter(TopologyStatus.ACTIVE);
  }

  private void requestDrain() {
    Sidecar.requestDrain(drain, now);
    pass(0);
    assertTrue(spout.isClosed());
  }

  @Test
  void aWorkerWithOtherExecutorsStaysClosedUntilTheTimeout() {
    rebalance(HERE, HERE);
    pass(60);
    assertTrue(spout.isClosed() && checkpoints.isClosed() && storm.refreshed);
    pass(1);
    assertFalse(spout.isClosed() || checkpoints.isClosed());
  }

  @Test
  void aWorkerThatIsMovedStaysClosedUntilItIsMovedBack() {
    rebalance(OTHER_NODE, OTHER_PORT);
    assertTrue(spout.isClosed());
    rebalance(HERE, OTHER_PORT);
    assertFalse(spout.isClosed());
  }

  @Test
  void aWorkerThatSurvivesOpensOnceItReachesItsNewPeer() {
    rebalance(HERE, OTHER_NODE);
    assertTrue(spout.isClosed() && storm.refreshed);
    storm.routes = Map.of(2, OTHER_NODE);
    pass(1);
    assertTrue(spout.isClosed());
    storm.up.add(OTHER_NODE);
    pass(1);
    assertFalse(spout.isClosed());
  }

  @Test
  void theOldWorkerOnAPeersSlotIsNotTakenForTheNewOne() {
    enter(TopologyStatus.REBALANCING);
    storm.assign(Map.of(SPOUT, HERE, List.of(2L, 2L), OTHER_PORT, List.of(3L, 3L), OTHER_PORT));
    enter(TopologyStatus.ACTIVE);
    assertTrue(spout.isClosed());
    storm.up.clear();
    pass(1);
    storm.up.add(OTHER_PORT);
    pass(1);
    assertFalse(spout.isClosed());
  }

  @Test
  void newSettingsEndEveryWorker() {
    options.set_topology_conf_overrides("{\"a\":1}");
    rebalance(HERE, OTHER_PORT);
    assertTrue(spout.isClosed());
  }

  @Test
  void aPlainDeactivationIsLeftToStorm() {
    enter(TopologyStatus.INACTIVE);
    assertFalse(spout.isClosed());
  }

  @Test
  void withoutZooKeeperTheSpoutsOpen() {
    enter(TopologyStatus.REBALANCING);
    storm.zookeeperIsDown = true;
    enter(TopologyStatus.ACTIVE);
    assertFalse(spout.isClosed());
  }

  @Test
  void theSidecarsDrainLetsCheckpointsGoOnAndEndsWithTheSidecar() {
    requestDrain();
    pass(5);
    assertEquals(List.of(true, false), List.of(spout.isClosed(), checkpoints.isClosed()));
    pass(1);
    assertFalse(spout.isClosed());
  }

  @Test
  void aBarrierNeedsNoZooKeeperIgnoresNewWorkersAndEndsWithTheSidecar() {
    storm.zookeeperIsDown = true;
    Sidecar.requestDrain(barrier, now);
    storm.assign(Map.of(SPOUT, HERE, BOLT, OTHER_NODE));
    pass(5);
    assertTrue(spout.isClosed());
    pass(1);
    assertFalse(spout.isClosed());
  }

  @Test
  void aRebalanceEndsABarrierAndKeepsTheSpoutsClosed() {
    Sidecar.requestDrain(barrier, now);
    pass(0);
    enter(TopologyStatus.REBALANCING);
    assertEquals(List.of(false, true), List.of(barrier.isRequested(now), spout.isClosed()));
  }

  @Test
  void aRebalanceTooShortToBeSeenKeepsThemClosedWithoutTheSidecar() {
    requestDrain();
    storm.assign(Map.of(SPOUT, OTHER_NODE, BOLT, OTHER_PORT));
    pass(30);
    assertTrue(spout.isClosed() && checkpoints.isClosed());
  }

  @Test
  void aSurvivorDoesNotWaitForTheSidecarsRequestToLapse() {
    requestDrain();
    storm.routes = Map.of(2, OTHER_NODE);
    storm.up.add(OTHER_NODE);
    storm.assign(Map.of(SPOUT, HERE, BOLT, OTHER_NODE));
    pass(1);
    pass(0);
    assertFalse(spout.isClosed());
  }
}
