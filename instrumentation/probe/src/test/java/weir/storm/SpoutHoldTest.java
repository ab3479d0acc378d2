package weir.storm;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.lang.reflect.Proxy;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.storm.Constants;
import org.apache.storm.cluster.IStormClusterState;
import org.apache.storm.generated.Assignment;
import org.apache.storm.generated.NodeInfo;
import org.apache.storm.generated.RebalanceOptions;
import org.apache.storm.generated.StormBase;
import org.apache.storm.generated.TopologyActionOptions;
import org.apache.storm.generated.TopologyStatus;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class SpoutHoldTest {
  private static final List<Long> SPOUT = List.of(1L, 1L);
  private static final List<Long> BOLT = List.of(2L, 5L);
  private static final NodeInfo HERE = new NodeInfo("node", Set.of(6700L));
  private static final NodeInfo OTHER_PORT = new NodeInfo("node", Set.of(6701L));
  private static final NodeInfo OTHER_NODE = new NodeInfo("other", Set.of(6700L));

  private final StormBase base = new StormBase();
  private final RebalanceOptions options = new RebalanceOptions();
  private final Assignment assignment = new Assignment();
  private final State worker = new State();
  private final AtomicBoolean spoutsEmit = worker.isTopologyActive;
  private SpoutHold hold;
  private boolean zookeeperIsDown;

  /** Has the fields of Storm's WorkerState. */
  private final class State {
    AtomicBoolean isTopologyActive = new AtomicBoolean();
    String topologyId = "words-1";
    String assignmentId = "node";
    int port = 6700;
    Set<List<Long>> localExecutors = Set.of(Constants.SYSTEM_EXECUTOR_ID, SPOUT);
    Object stormClusterState =
        Proxy.newProxyInstance(
            State.class.getClassLoader(),
            new Class<?>[] {IStormClusterState.class},
            (proxy, method, args) -> read(method.getName()));
  }

  private Object read(String method) {
    if (zookeeperIsDown) {
      throw new IllegalStateException("connection lost");
    }
    return "stormBase".equals(method) ? base : assignment;
  }

  @BeforeEach
  void run() throws Exception {
    options.set_wait_secs(30);
    base.set_topology_action_options(TopologyActionOptions.rebalance_options(options));
    assignment.set_executor_node_port(Map.of(SPOUT, HERE, BOLT, OTHER_PORT));
    hold = new SpoutHold(worker, Map.of());
    enter(TopologyStatus.ACTIVE, 0);
  }

  private void enter(TopologyStatus status, long seconds) throws Exception {
    base.set_status(status);
    worker.isTopologyActive.set(status == TopologyStatus.ACTIVE);
    hold.poll(TimeUnit.SECONDS.toNanos(seconds));
  }

  private void rebalance(NodeInfo spout, NodeInfo bolt) throws Exception {
    enter(TopologyStatus.REBALANCING, 0);
    enter(TopologyStatus.REBALANCING, 99);
    assertFalse(spoutsEmit.get());
    assignment.set_executor_node_port(Map.of(SPOUT, spout, BOLT, bolt));
    enter(TopologyStatus.ACTIVE, 100);
  }

  private void assertReleased() {
    assertTrue(spoutsEmit.get());
    assertSame(spoutsEmit, worker.isTopologyActive);
  }

  @Test
  void aWorkerWithOtherExecutorsStaysClosedUntilTheTimeout() throws Exception {
    rebalance(HERE, HERE);
    enter(TopologyStatus.ACTIVE, 160);
    assertFalse(spoutsEmit.get());
    enter(TopologyStatus.ACTIVE, 161);
    assertReleased();
  }

  @Test
  void aWorkerThatIsMovedStaysClosedUntilItIsMovedBack() throws Exception {
    rebalance(OTHER_NODE, OTHER_PORT);
    assertFalse(spoutsEmit.get());
    rebalance(HERE, OTHER_PORT);
    assertReleased();
  }

  @Test
  void aWorkerThatSurvivesOpensAtOnce() throws Exception {
    rebalance(HERE, OTHER_NODE);
    assertReleased();
  }

  @Test
  void newSettingsEndEveryWorker() throws Exception {
    options.set_topology_conf_overrides("{\"a\":1}");
    rebalance(HERE, OTHER_PORT);
    assertFalse(spoutsEmit.get());
  }

  @Test
  void aPlainDeactivationIsLeftToStorm() throws Exception {
    enter(TopologyStatus.INACTIVE, 1);
    assertFalse(spoutsEmit.get());
    worker.isTopologyActive.set(true);
    assertReleased();
  }

  @Test
  void theTimeoutDoesNotUndoADeactivation() throws Exception {
    rebalance(HERE, HERE);
    enter(TopologyStatus.INACTIVE, 1000);
    assertFalse(spoutsEmit.get());
  }

  @Test
  void withoutZooKeeperTheSpoutsOpen() throws Exception {
    enter(TopologyStatus.REBALANCING, 0);
    zookeeperIsDown = true;
    enter(TopologyStatus.ACTIVE, 1);
    assertReleased();
  }
}
