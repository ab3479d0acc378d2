package weir.storm;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Map;
import org.apache.storm.Config;
import org.apache.storm.DaemonConfig;
import org.apache.storm.generated.ComponentCommon;
import org.apache.storm.generated.Grouping;
import org.apache.storm.generated.InvalidTopologyException;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.testing.TestWordCounter;
import org.apache.storm.testing.TestWordSpout;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.tuple.Fields;
import org.junit.jupiter.api.Test;

final class ElasticSubmissionTest {
  private final FakeNimbus nimbus = new FakeNimbus();
  private final TopologyBuilder builder = new TopologyBuilder();

  ElasticSubmissionTest() {
    nimbus.cluster.put(DaemonConfig.STORM_SCHEDULER, "weir.scheduler.PinningScheduler");
    nimbus.conf.put(Settings.EXTRA_WORKERS, 2);
    builder.setSpout("in", new TestWordSpout());
    builder.setBolt("work", new TestWordCounter(), 2).shuffleGrouping("in");
    builder
        .setBolt("count", new TestWordCounter())
        .setNumTasks(5)
        .fieldsGrouping("work", new Fields("word"));
  }

  private StormTopology submit() throws InvalidTopologyException {
    return nimbus.submit(builder.createTopology());
  }

  private void assertRefused(String why) throws InvalidTopologyException {
    assertEquals(2, submit().get_bolts().get("work").get_common().get_parallelism_hint());
    assertFalse(ExtraWorkerTasks.isElastic(nimbus.conf));
    assertTrue(nimbus.notes().contains("It gets no extra workers: " + why), nimbus.notes());
  }

  @Test
  void shuffledStagesAreSpreadAndKeyedOnesGetAnExecutorForEachTask() throws Exception {
    builder.setBolt("local", new TestWordCounter(), 2).localOrShuffleGrouping("in");
    builder
        .setBolt("flush", new TestWordCounter(), 2)
        .shuffleGrouping("in")
        .addConfiguration(Config.TOPOLOGY_TICK_TUPLE_FREQ_SECS, 1);
    nimbus.conf.put(Settings.SPARE_COMPONENTS, "flush");
    StormTopology topology = submit();
    assertEquals(Map.of("work", 4), nimbus.conf.get(Settings.SPREAD_STAGES));
    assertTrue(ExtraWorkerTasks.isElastic(nimbus.conf));
    ComponentCommon work = topology.get_bolts().get("work").get_common();
    assertEquals(12, work.get_parallelism_hint());
    assertTrue(work.get_inputs().values().stream().allMatch(Grouping::is_set_none));
    assertEquals(5, topology.get_bolts().get("count").get_common().get_parallelism_hint());
    assertTrue(nimbus.notes().contains("flush stays in the base workers: it takes ticks"));
  }

  @Test
  void aKeyedStageKeepsAllItsSparesInTheBaseWorkersAndGetsTasksBeyondThem() throws Exception {
    builder.setBolt("keyed", new TestWordCounter(), 2).fieldsGrouping("in", new Fields("word"));
    nimbus.conf.put(Config.TOPOLOGY_WORKERS, 2);
    ComponentCommon keyed = submit().get_bolts().get("keyed").get_common();
    assertEquals(Map.of("keyed", 8), nimbus.conf.get(Settings.KEYED_STAGES));
    assertEquals(16 + 2 * 8, keyed.get_parallelism_hint());
    assertTrue(keyed.get_inputs().values().stream().allMatch(Grouping::is_set_fields));
  }

  @Test
  void aKeyedStageThatNoBarrierCanGuardGetsNone() throws Exception {
    Fields word = new Fields("word");
    builder
        .setBolt("flush", new TestWordCounter(), 2)
        .shuffleGrouping("in")
        .addConfiguration(Config.TOPOLOGY_TICK_TUPLE_FREQ_SECS, 1);
    builder.setBolt("between", new TestWordCounter(), 2).shuffleGrouping("flush");
    builder.setBolt("late", new TestWordCounter(), 2).fieldsGrouping("between", word);
    builder
        .setBolt("mixed", new TestWordCounter(), 2)
        .fieldsGrouping("in", word)
        .shuffleGrouping("work");
    submit();
    assertEquals(Map.of(), nimbus.conf.get(Settings.KEYED_STAGES));
    assertTrue(
        nimbus.notes().contains("late stays in the base workers: flush, which"), nimbus.notes());
  }

  @Test
  void theBaseWorkersKeepTheExecutorsThatWereSubmitted() throws Exception {
    builder.setBolt("wide", new TestWordCounter(), 8).shuffleGrouping("in");
    builder.setBolt("widest", new TestWordCounter(), 11).shuffleGrouping("in");
    nimbus.conf.put(Settings.SPARE_EXECUTORS, 12);
    submit();
    assertEquals(Map.of("work", 4, "wide", 2), nimbus.conf.get(Settings.SPREAD_STAGES));
    assertTrue(nimbus.notes().contains("weir.spare.executors is too low"), nimbus.notes());
  }

  @Test
  void withoutWeirsSchedulerItGetsNoneWhateverItsSettingsSay() throws Exception {
    nimbus.cluster.remove(DaemonConfig.STORM_SCHEDULER);
    nimbus.conf.put(Settings.SPREAD_STAGES, Map.of("work", 1));
    assertRefused("Nimbus does not use Weir's scheduler");
  }

  @Test
  void underTheResourceAwareSchedulerItGetsNone() throws Exception {
    nimbus.cluster.put(Settings.delegateOf(DaemonConfig.STORM_SCHEDULER), "ResourceAwareScheduler");
    assertRefused("the resource-aware scheduler");
  }

  @Test
  void withoutTheProbeItGetsNone() throws Exception {
    nimbus.conf.put(Settings.ENABLED, false);
    assertRefused("only the probe");
  }

  @Test
  void aBadNumberIsRefused() {
    for (Object bad : new Object[] {65, -1, "two"}) {
      nimbus.conf.put(Settings.EXTRA_WORKERS, bad);
      assertThrows(InvalidTopologyException.class, this::submit);
    }
  }
}
