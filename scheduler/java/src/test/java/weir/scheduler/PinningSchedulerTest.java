package weir.scheduler;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import org.apache.storm.DaemonConfig;
import org.apache.storm.daemon.nimbus.Nimbus;
import org.apache.storm.metric.StormMetricsRegistry;
import org.apache.storm.scheduler.Cluster;
import org.apache.storm.scheduler.DefaultScheduler;
import org.apache.storm.scheduler.ExecutorDetails;
import org.apache.storm.scheduler.IsolationScheduler;
import org.apache.storm.scheduler.SchedulerAssignment;
import org.apache.storm.scheduler.SupervisorDetails;
import org.apache.storm.scheduler.Topologies;
import org.apache.storm.scheduler.TopologyDetails;
import org.apache.storm.scheduler.resource.ResourceAwareScheduler;
import org.apache.storm.scheduler.resource.normalization.ResourceMetrics;
import org.apache.storm.shade.org.apache.zookeeper.ZooDefs;
import org.apache.storm.shade.org.apache.zookeeper.data.ACL;
import org.apache.storm.shade.org.apache.zookeeper.data.Id;
import org.apache.storm.testing.TestWordCounter;
import org.apache.storm.testing.TestWordSpout;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.utils.ServerUtils;
import org.apache.storm.utils.Utils;
import org.junit.jupiter.api.Test;

class PinningSchedulerTest {
  private final Map<String, Object> conf = new HashMap<>(Utils.readDefaultConfig());
  private final Map<String, SupervisorDetails> supervisors = new HashMap<>();
  private final Map<String, TopologyDetails> topologies = new HashMap<>();
  private final Map<String, Plan> plans = new HashMap<>();
  private final PinningScheduler scheduler = new PinningScheduler(() -> plans);
  private Map<String, SchedulerAssignment> assignments = new HashMap<>();
  private Map<String, String> status = new HashMap<>();

  /** A usual scheduler that takes all slots back, and then fails. */
  public static final class Rogue extends DefaultScheduler {
    @Override
    public void schedule(Topologies all, Cluster cluster) {
      cluster.freeSlots(cluster.getUsedSlots());
      if (all.getTopologies().size() > 1) {
        throw new IllegalStateException("a fault of its own");
      }
    }
  }

  PinningSchedulerTest() {
    List.of("a", "b", "c").forEach(this::host);
  }

  private void host(String name) {
    Map<String, String> labels = Map.of("zone", name.equals("a") ? "x" : "y");
    supervisors.put(name, new SupervisorDetails(name, name, labels, List.of(1, 2)));
  }

  private void delegateTo(Class<?> usual) {
    conf.put(DaemonConfig.STORM_SCHEDULER, PinningScheduler.class.getName());
    conf.put(PinningScheduler.DELEGATE, usual.getName());
    scheduler.prepare(conf, new StormMetricsRegistry());
  }

  /** Its acker is task 1, its spout 2, and its bolt 3 and 4. A pin is a host, a label or empty. */
  private void submit(String id, int workers, String spoutPin, String boltPin) {
    TopologyBuilder builder = new TopologyBuilder();
    builder.setSpout("in", new TestWordSpout()).addConfigurations(pin(spoutPin));
    builder
        .setBolt("work", new TestWordCounter())
        .shuffleGrouping("in")
        .addConfigurations(pin(boltPin));
    Map<ExecutorDetails, String> executors = new HashMap<>();
    for (int task = 1; task <= 4; task++) {
      executors.put(
          new ExecutorDetails(task, task), task == 1 ? "__acker" : task == 2 ? "in" : "work");
    }
    Map<String, Object> own = new HashMap<>(conf);
    own.put("topology.name", id);
    topologies.put(
        id, new TopologyDetails(id, own, builder.createTopology(), workers, executors, 0, "user"));
  }

  private static Map<String, Object> pin(String text) {
    return text.isEmpty()
        ? Map.of()
        : Map.of(text.contains("=") ? "weir.rt.label" : "weir.rt.node", text);
  }

  private void plan(boolean fixed, String tasks) {
    plans.putAll(
        Plan.parse(
            "{\"version\":1,\"topologies\":{\"t\":{\"fixed\":"
                + fixed
                + ",\"tasks\":{"
                + tasks.replace('\'', '"')
                + "}}}}"));
  }

  /** Runs a round, and returns the slot of each of a topology's tasks. */
  private String round(String id) {
    Topologies all = new Topologies(topologies);
    Cluster cluster =
        new Cluster(
            new Nimbus.StandaloneINimbus(),
            new ResourceMetrics(new StormMetricsRegistry()),
            supervisors,
            assignments,
            all,
            conf);
    cluster.setStatusMap(status);
    scheduler.schedule(all, cluster);
    assignments = new HashMap<>(cluster.getAssignments());
    status = cluster.getStatusMap();
    String[] slots = {"-", "-", "-", "-"};
    if (assignments.containsKey(id)) {
      assignments
          .get(id)
          .getExecutorToSlot()
          .forEach((e, slot) -> slots[e.getStartTask() - 1] = slot.getNodeId() + slot.getPort());
    }
    return String.join(" ", slots);
  }

  private String rebalance(String id) {
    assignments.remove(id);
    return round(id);
  }

  /** Returns the slots before and after a rebalance from two workers to one, on a single host. */
  private List<String> mergeWorkers(List<Integer> ports) {
    supervisors.clear();
    supervisors.put("a", new SupervisorDetails("a", "a", Map.of(), ports));
    submit("t", 2, "", "");
    String before = round("t");
    assertEquals(before, rebalance("t"), "workers whose executors stay the same go on running");
    submit("t", 1, "", "");
    return List.of(before, rebalance("t"));
  }

  @Test
  void aProbedTopologysNewWorkersTakePortsThatTheOldOnesDoNotHold() {
    conf.put("topology.auto.task.hooks", List.of("weir.storm.CountingHook"));
    List<String> slots = mergeWorkers(List.of(1, 2, 3));
    assertFalse(slots.get(0).contains(slots.get(1).substring(0, 2)), slots.toString());
    assertTrue(slots.get(1).matches("(a\\d) \\1 \\1 \\1"), slots.toString());
  }

  @Test
  void withoutAFreePortANewWorkerTakesAnOldOnes() {
    conf.put("topology.auto.task.hooks", List.of("weir.storm.CountingHook"));
    List<String> slots = mergeWorkers(List.of(1, 2));
    assertTrue(slots.get(0).contains(slots.get(1).substring(0, 2)), slots.toString());
  }

  @Test
  void withoutTheProbeOldAndNewWorkersAreNotRunSideBySide() {
    List<String> slots = mergeWorkers(List.of(1, 2, 3));
    assertTrue(slots.get(0).contains(slots.get(1).substring(0, 2)), slots.toString());
  }

  @Test
  void pinnedSlotsAreKeptFromTheUsualSchedulerAndThroughARebalance() {
    submit("t", 5, "zone=x", "c");
    submit("plain", 4, "", "");
    assertEquals("a1 a1 c1 c1", round("t"));
    assertEquals("Weir: in, __acker on a:1; work on c:1.", status.get("t"));
    assertEquals(
        new TreeSet<>(List.of("a2", "b1", "b2", "c2")),
        new TreeSet<>(List.of(round("plain").split(" "))));
    submit("newcomer", 1, "a", "a");
    assertEquals("a1 a1 c1 c1", rebalance("t"));
    assertEquals(
        "Weir: in, work, __acker waiting for a free slot on host a.", status.get("newcomer"));
  }

  @Test
  void whatIsNotPinnedGetsTheRestOfItsWorkers() {
    submit("t", 3, "a", "");
    assertEquals("a1 a1 b1 c1", round("t"));
  }

  @Test
  void withTooFewSlotsWhatIsNotPinnedTakesFewerWorkers() {
    supervisors.keySet().retainAll(List.of("a"));
    submit("t", 4, "a", "");
    assertEquals("a1 a1 a2 a2", round("t"));
  }

  @Test
  void aPinnedWorkerTakesItsOnlySlotFromOneThatIsNot() {
    supervisors.put("b", new SupervisorDetails("b", "b", Map.of("zone", "x"), List.of(1)));
    supervisors.put("c", new SupervisorDetails("c", "c", Map.of(), List.of(1)));
    submit("t", 2, "zone=x", "");
    supervisors.put("a", new SupervisorDetails("a", "a", Map.of("zone", "x"), List.of(1)));
    assertEquals("a1 a1 b1 b1", round("t"));
    supervisors.remove("a");
    assertEquals("b1 b1 c1 c1", rebalance("t"));
  }

  @Test
  void aSchedulerThatClearsHostsIsKeptFromThePinnedOnes() {
    conf.put(DaemonConfig.ISOLATION_SCHEDULER_MACHINES, Map.of("apart", 1));
    delegateTo(IsolationScheduler.class);
    supervisors.put("a", new SupervisorDetails("a", "a", Map.of(), List.of(1, 2, 3)));
    submit("t", 1, "a", "a");
    submit("apart", 1, "", "");
    assertFalse(round("apart").matches(".*[-a].*"));
    assertEquals("a1 a1 a1 a1", round("t"));
  }

  @Test
  void aPlacementThatOthersMayWriteIsNotRead() {
    List<ACL> acl =
        List.of(
            ZooDefs.Ids.READ_ACL_UNSAFE.get(0), new ACL(ZooDefs.Perms.ALL, new Id("sasl", "weir")));
    PlacementStore.checkWriters(acl, List.of("sasl:weir"));
    assertThrows(IllegalStateException.class, () -> PlacementStore.checkWriters(acl, "sasl:other"));
  }

  @Test
  void aPlacementThatAnyoneMayWriteIsNeverRead() {
    for (Object writers : new Object[] {null, "world:anyone"}) {
      assertThrows(
          IllegalStateException.class,
          () -> PlacementStore.checkWriters(ZooDefs.Ids.OPEN_ACL_UNSAFE, writers));
    }
  }

  @Test
  void aMaskedIdentityIsNoNamedWriter() {
    List<ACL> acl = List.of(new ACL(ZooDefs.Perms.ALL, new Id("digest", "weir:x")));
    PlacementStore.checkWriters(acl, null);
    assertThrows(
        IllegalStateException.class, () -> PlacementStore.checkWriters(acl, "digest:weir:x"));
  }

  @Test
  void aPlanWaitsForARebalanceAndChangedWorkersTakeFreshPorts() {
    submit("t", 1, "a", "b");
    assertEquals("a1 a1 b1 b1", round("t"));
    plan(false, "'2':'a','3':'b','4':'c'");
    assertEquals("a1 a1 b1 b1", round("t"));
    assertEquals("a1 a1 b2 c1", rebalance("t"));
  }

  @Test
  void aLostHostIsLeftForTheNextPlanOrWaitedFor() {
    submit("t", 1, "", "");
    plan(true, "'2':'a','3':'b','4':'b'");
    assertEquals("a1 a1 b1 b1", round("t"));
    supervisors.remove("b");
    assertEquals("a1 a1 b1 b1", round("t"));
    assertEquals("a1 a1 - -", rebalance("t"));
    assertTrue(status.get("t").contains("work waiting for a free slot on host b"), status.get("t"));
    host("b");
    assertEquals("a1 a1 b1 b1", round("t"));

    supervisors.remove("b");
    plan(false, "'2':'a','3':'c','4':'c'");
    assertEquals("a1 a1 c1 c1", round("t"));
    // With no sidecar to plan anew, tuples flow all the same.
    supervisors.remove("c");
    assertEquals("a2 a2 a2 a2", rebalance("t"));
  }

  @Test
  void aFaultOfTheUsualSchedulerReachesNeitherNimbusNorThePins() {
    delegateTo(Rogue.class);
    submit("t", 1, "a", "a");
    assertEquals("a1 a1 a1 a1", round("t"));
    submit("one", 1, "", "");
    submit("two", 1, "", "");
    assertEquals("a1 a1 a1 a1", round("t"));
  }

  @Test
  void aDelegateThatCannotBeMadeLeavesTheDefault() {
    delegateTo(String.class);
    submit("plain", 1, "", "");
    assertFalse(round("plain").contains("-"));
  }

  @Test
  void overTheResourceAwareSchedulerItStandsAside() {
    delegateTo(ResourceAwareScheduler.class);
    assertTrue(ServerUtils.isRas(conf));
    submit("t", 1, "a", "a");
    round("t");
    assertTrue(
        status.get("t").endsWith("pins are not applied under the resource-aware scheduler."),
        status.get("t"));
    scheduler.cleanup();
  }

  @Test
  void aPlanOfAnotherVersionIsNotRead() {
    assertThrows(IllegalArgumentException.class, () -> Plan.parse("{\"version\":2}"));
  }
}
