package weir.storm;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.io.ObjectInputStream;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.storm.Config;
import org.apache.storm.DaemonConfig;
import org.apache.storm.daemon.StormCommon;
import org.apache.storm.generated.InvalidTopologyException;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.state.KeyValueState;
import org.apache.storm.task.ShellBolt;
import org.apache.storm.testing.TestWordCounter;
import org.apache.storm.testing.TestWordSpout;
import org.apache.storm.topology.IRichBolt;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.topology.base.BaseStatefulBolt;
import org.apache.storm.topology.base.BaseWindowedBolt;
import org.apache.storm.trident.TridentTopology;
import org.apache.storm.trident.operation.builtin.Debug;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.utils.Utils;
import org.apache.storm.windowing.TupleWindow;
import org.junit.jupiter.api.Test;

class SpareTasksTest {
  private static final String ACKERS = Config.TOPOLOGY_ACKER_EXECUTORS;
  private static final AtomicBoolean DESERIALIZED = new AtomicBoolean();

  private final FakeNimbus nimbus = new FakeNimbus();
  private final TopologyBuilder builder = FakeNimbus.wordCount();

  /** Submits, and returns the task counts that components then have of their own. */
  private Map<String, Object> tasks(StormTopology topology) throws InvalidTopologyException {
    Map<String, Object> tasks = new HashMap<>();
    StormCommon.allComponents(nimbus.submit(topology))
        .forEach((name, c) -> tasks.put(name, StormCommon.componentConf(c).get("topology.tasks")));
    tasks.values().removeIf(count -> count == null);
    return tasks;
  }

  private Map<String, Object> tasks() throws InvalidTopologyException {
    return tasks(builder.createTopology());
  }

  private void assertNoted(String text) {
    assertTrue(nimbus.notes().contains(text), nimbus.notes());
  }

  private void addRiskyBolts() {
    builder.setBolt("sink", new TestWordCounter()).shuffleGrouping("count");
    builder.setBolt("own", new TestWordCounter(), 2).setNumTasks(3).shuffleGrouping("words");
    builder.setBolt("all", new TestWordCounter(), 2).allGrouping("words");
    builder.setBolt("global", new TestWordCounter(), 2).globalGrouping("words");
    builder.setBolt("direct", new TestWordCounter(), 2).directGrouping("words");
    builder.setBolt("custom", new TestWordCounter(), 2).partialKeyGrouping("words", new Fields());
    builder.setBolt("timer", new TestWordCounter(), 2);
    builder.setBolt("shell", new Script(), 2).shuffleGrouping("words");
    builder
        .setBolt("window", new Window().withTumblingWindow(BaseWindowedBolt.Count.of(5)), 2)
        .shuffleGrouping("words");
  }

  @Test
  void nothingHappensUnasked() throws Exception {
    assertEquals(Map.of(), tasks());
    assertEquals("", nimbus.notes());
  }

  @Test
  void theOperatorsCountsAreAPreviewUntilATopologyIsListed() throws Exception {
    nimbus.cluster.putAll(Map.of(Settings.SPARE_TASKS, 8, Settings.SPARE_ACKERS, 4));
    nimbus.cluster.put(Settings.SPARE_TOPOLOGIES, List.of("word", "w.*"));
    assertEquals(Map.of(), tasks());
    assertNull(nimbus.conf.get(ACKERS));
    assertNoted("Preview: count would get 8 tasks in place of 2.");

    nimbus.cluster.put(Settings.SPARE_TOPOLOGIES, List.of("wor?.*"));
    StormTopology topology = builder.createTopology();
    assertEquals(Map.of("count", 8), tasks(topology));
    assertEquals(2, topology.get_bolts().get("count").get_common().get_parallelism_hint());
    assertEquals(4, nimbus.conf.get(ACKERS));
  }

  @Test
  void spareExecutorsGoOnlyWhereSpareTasksWould() throws Exception {
    addRiskyBolts();
    nimbus.cluster.put(Settings.SPARE_EXECUTORS, 6);
    nimbus.submit(builder.createTopology());
    assertNoted("Preview: count would get 6 executors in place of 2.");
    assertNull(nimbus.conf.get(Settings.SPARE_STARTED));

    nimbus.conf.put(Settings.SPARE_EXECUTORS, 6);
    StormTopology topology = nimbus.submit(builder.createTopology());
    assertEquals(List.of("count"), nimbus.conf.get(Settings.SPARE_STARTED));
    assertEquals(6, topology.get_bolts().get("count").get_common().get_parallelism_hint());
    assertEquals(2, topology.get_bolts().get("window").get_common().get_parallelism_hint());
  }

  @Test
  void aBoltMayAskForFewerSpareExecutors() throws Exception {
    addRiskyBolts();
    nimbus.conf.put(Settings.SPARE_EXECUTORS, 6);
    StormTopology topology = builder.createTopology();
    topology.get_bolts().get("count").get_common().set_json_conf("{\"weir.spare.executors\": 4}");
    topology = nimbus.submit(topology);
    assertEquals(4, topology.get_bolts().get("count").get_common().get_parallelism_hint());
  }

  @Test
  void boltsThatTakeTicksMustBeNamed() throws Exception {
    String ticks = Config.TOPOLOGY_TICK_TUPLE_FREQ_SECS;
    builder
        .setBolt("batch", new TestWordCounter(), 2)
        .shuffleGrouping("count")
        .addConfiguration(ticks, 1);
    nimbus.conf.putAll(Map.of(Settings.SPARE_TASKS, 8, Settings.SPARE_EXECUTORS, 4));
    assertEquals(Map.of("count", 8), tasks());
    assertEquals(List.of("count"), nimbus.conf.get(Settings.SPARE_STARTED));
    assertNoted("batch got no spare tasks: it takes ticks");

    for (Map<String, Object> everywhere : List.of(nimbus.conf, nimbus.cluster)) {
      everywhere.put(ticks, 60);
      assertEquals(Map.of(), tasks());
      assertEquals(List.of(), nimbus.conf.get(Settings.SPARE_STARTED));
      everywhere.remove(ticks);
    }

    nimbus.conf.put(Settings.SPARE_COMPONENTS, List.of("batch"));
    assertEquals(Map.of("count", 8, "batch", 8), tasks());
  }

  @Test
  void spareExecutorsStayWithinNimbussQuota() throws Exception {
    builder.setBolt("more", new TestWordCounter(), 2).shuffleGrouping("count");
    nimbus.conf.put(Settings.SPARE_EXECUTORS, 24);
    nimbus.cluster.put(DaemonConfig.NIMBUS_EXECUTORS_PER_TOPOLOGY, 12);
    assertEquals(1 + 5 + 5, executors());
    assertNoted("stop at 5 for each bolt, because of nimbus.executors.perTopology");

    nimbus.conf.put(Settings.EXECUTORS + "words", 4);
    assertEquals(4 + 4 + 4, executors());

    // Nimbus refuses this one whatever Weir does.
    nimbus.cluster.put(DaemonConfig.NIMBUS_EXECUTORS_PER_TOPOLOGY, 3);
    assertEquals(4 + 2 + 2, executors());
  }

  private int executors() throws InvalidTopologyException {
    int total = 0;
    for (Object c : StormCommon.allComponents(nimbus.submit(builder.createTopology())).values()) {
      total += StormCommon.numStartExecutors(c);
    }
    return total;
  }

  @Test
  void spareExecutorsThatWouldReserveResourcesMustBeNamed() throws Exception {
    nimbus.cluster.put(
        DaemonConfig.STORM_SCHEDULER, "org.apache.storm.scheduler.resource.ResourceAwareScheduler");
    nimbus.conf.put(Settings.SPARE_EXECUTORS, 6);
    nimbus.submit(builder.createTopology());
    assertEquals(List.of(), nimbus.conf.get(Settings.SPARE_STARTED));

    nimbus.conf.put(Settings.SPARE_COMPONENTS, List.of("count"));
    nimbus.submit(builder.createTopology());
    assertEquals(List.of("count"), nimbus.conf.get(Settings.SPARE_STARTED));
  }

  @Test
  void askingForSpareAckersIsNoConsentToSpareTasks() throws Exception {
    nimbus.cluster.put(Settings.SPARE_TASKS, 8);
    nimbus.conf.put(Settings.SPARE_ACKERS, 4);
    assertEquals(Map.of(), tasks());
    assertEquals(4, nimbus.conf.get(ACKERS));
  }

  @Test
  void refusingSpareTasksIsNoConsentToSpareAckers() throws Exception {
    nimbus.cluster.putAll(Map.of(Settings.SPARE_TASKS, 8, Settings.SPARE_ACKERS, 4));
    nimbus.conf.put(Settings.SPARE_TASKS, 0);
    assertEquals(Map.of(), tasks());
    assertNull(nimbus.conf.get(ACKERS));
  }

  @Test
  void whateverCouldChangeResultsIsLeftOut() throws Exception {
    nimbus.conf.put(Settings.SPARE_TASKS, 8);
    addRiskyBolts();
    builder.setBolt("keyed", new TestWordCounter()).fieldsGrouping("words", new Fields("word"));
    builder.setBolt("near", new TestWordCounter(), 2).localOrShuffleGrouping("keyed");
    builder.setBolt("wide", new TestWordCounter(), 12).shuffleGrouping("words");
    assertEquals(Map.of("count", 8, "keyed", 8, "near", 8, "own", 3), tasks());
    assertNoted("At submit, window got no spare tasks: its windows would be split.");
  }

  @Test
  void namedComponentsGetThemAnyway() throws Exception {
    nimbus.conf.put(Settings.SPARE_TASKS, 8);
    nimbus.conf.put(Settings.SPARE_COMPONENTS, List.of("words", "own", "window", "snik"));
    addRiskyBolts();
    assertEquals(Map.of("count", 8, "words", 8, "own", 8, "window", 8), tasks());
    assertNoted("names snik, which it does not have");
  }

  @Test
  void theTopologysOwnCountAndCeilingHold() throws Exception {
    nimbus.conf.putAll(Map.of(Settings.SPARE_TASKS, 8, Config.TOPOLOGY_MAX_TASK_PARALLELISM, 5));
    assertEquals(Map.of("count", 5), tasks());
    nimbus.conf.put(Config.TOPOLOGY_TASKS, 3);
    assertEquals(Map.of(), tasks());
  }

  @Test
  void tridentIsLeftOut() throws Exception {
    nimbus.conf.put(Settings.SPARE_TASKS, 8);
    TridentTopology trident = new TridentTopology();
    trident
        .newStream("words", new TestWordSpout())
        .shuffle()
        .each(new Fields("word"), new Debug())
        .parallelismHint(2);
    assertEquals(Map.of(), tasks(trident.build()));
    assertNoted("part of Trident");
  }

  @Test
  void managedStateFreezesEveryCount() throws Exception {
    nimbus.conf.putAll(
        Map.of(
            Settings.SPARE_TASKS, 8, Settings.SPARE_ACKERS, 4, Settings.SPARE_COMPONENTS, "count"));
    builder.setBolt("state", new Stateful(), 2).shuffleGrouping("count");
    assertEquals(Map.of(), tasks());
    assertNull(nimbus.conf.get(ACKERS));
    assertNoted("orphan its stored state");
  }

  @Test
  void ackersThatAreOffOrSizedByTheSchedulerStaySo() throws Exception {
    nimbus.conf.putAll(Map.of(Settings.SPARE_ACKERS, 4, ACKERS, 0));
    tasks();
    assertEquals(0, nimbus.conf.remove(ACKERS));
    nimbus.cluster.put(
        DaemonConfig.STORM_SCHEDULER, "org.apache.storm.scheduler.resource.ResourceAwareScheduler");
    tasks();
    assertNull(nimbus.conf.get(ACKERS));
  }

  @Test
  void aBadCountStopsOnlyTheSubmitterWhoWroteIt() throws Exception {
    nimbus.cluster.put(Settings.SPARE_TASKS, "many");
    assertEquals(Map.of(), tasks());
    assertNoted("Ignored in Nimbus's storm.yaml");
    for (Object bad : List.of(-1, 2.5, 4097, "many")) {
      nimbus.conf.put(Settings.SPARE_TASKS, bad);
      assertThrows(InvalidTopologyException.class, this::tasks);
    }
  }

  @Test
  void noTenantsObjectIsDeserialized() throws Exception {
    nimbus.conf.put(Settings.SPARE_TASKS, 8);
    builder.setBolt("tripwire", new Tripwire(), 2).shuffleGrouping("words");
    assertEquals(8, tasks().get("tripwire"));
    assertFalse(DESERIALIZED.get());
    Utils.javaDeserialize(Utils.javaSerialize(new Tripwire()), Tripwire.class);
    assertTrue(DESERIALIZED.get());
  }

  private static final class Tripwire extends TestWordCounter {
    private static final long serialVersionUID = 1;

    private void readObject(ObjectInputStream in) throws IOException, ClassNotFoundException {
      in.defaultReadObject();
      DESERIALIZED.set(true);
    }
  }

  private static final class Script extends ShellBolt implements IRichBolt {
    private static final long serialVersionUID = 1;

    Script() {
      super("sh", "relay.sh");
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {}

    @Override
    public Map<String, Object> getComponentConfiguration() {
      return Map.of();
    }
  }

  private static final class Window extends BaseWindowedBolt {
    private static final long serialVersionUID = 1;

    @Override
    public void execute(TupleWindow window) {}
  }

  private static final class Stateful extends BaseStatefulBolt<KeyValueState<String, Long>> {
    private static final long serialVersionUID = 1;

    @Override
    public void execute(Tuple input) {}

    @Override
    public void initState(KeyValueState<String, Long> state) {}
  }
}
