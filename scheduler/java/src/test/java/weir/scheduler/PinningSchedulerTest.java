package weir.scheduler;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import org.apache.storm.DaemonConfig;
import org.apache.storm.scheduler.Cluster;
import org.apache.storm.scheduler.DefaultScheduler;
import org.apache.storm.scheduler.IsolationScheduler;
import org.apache.storm.scheduler.SupervisorDetails;
import org.apache.storm.scheduler.Topologies;
import org.apache.storm.scheduler.resource.ResourceAwareScheduler;
import org.apache.storm.shade.org.apache.zookeeper.ZooDefs;
import org.apache.storm.shade.org.apache.zookeeper.data.ACL;
import org.apache.storm.shade.org.apache.zookeeper.data.Id;
import org.apache.storm.utils.ServerUtils;
import org.junit.jupiter.api.Test;

class PinningSchedulerTest extends SchedulerFixture {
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
    super(4);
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
