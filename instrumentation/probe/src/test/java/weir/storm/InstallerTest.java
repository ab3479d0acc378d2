package weir.storm;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.storm.Config;
import org.apache.storm.generated.InvalidTopologyException;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.nimbus.StrictTopologyValidator;
import org.apache.storm.testing.TestWordSpout;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.utils.Utils;
import org.junit.jupiter.api.Test;

class InstallerTest {
  private static final String HOOKS = Config.TOPOLOGY_AUTO_TASK_HOOKS;
  private static final String SPOUT_WAIT = Config.TOPOLOGY_SPOUT_WAIT_STRATEGY;

  private final FakeNimbus nimbus = new FakeNimbus();

  private static StormTopology withFussySpout() {
    TopologyBuilder builder = FakeNimbus.wordCount();
    builder
        .setSpout("fussy", new TestWordSpout())
        .addConfiguration(SPOUT_WAIT, "my.SpoutWait")
        .addConfiguration("other", Map.of("a \"/\\ é", List.of(1, 2.5, true)));
    return builder.createTopology();
  }

  private static void assertWraps(Map<String, Object> conf, String key, String ours, Object own) {
    assertEquals("weir.storm." + ours, conf.get(key));
    assertEquals(own, conf.get("weir.delegate." + key));
  }

  @Test
  void keepsHooksStrategiesAndTransport() throws Exception {
    nimbus.conf.put(HOOKS, List.of("my.Hook"));
    nimbus.conf.put(Config.TOPOLOGY_BOLT_WAIT_STRATEGY, "my.BoltWait");
    nimbus.cluster.put(Config.STORM_MESSAGING_TRANSPORT, "our.Transport");
    StormTopology topology = nimbus.submit(withFussySpout());

    assertEquals(List.of("my.Hook", "weir.storm.CountingHook"), nimbus.conf.get(HOOKS));
    assertWraps(nimbus.conf, Config.TOPOLOGY_BOLT_WAIT_STRATEGY, "TimedWait", "my.BoltWait");
    assertWraps(nimbus.conf, Config.STORM_MESSAGING_TRANSPORT, "TimedTransport", "our.Transport");
    for (String key : List.of(SPOUT_WAIT, Config.TOPOLOGY_BACKPRESSURE_WAIT_STRATEGY)) {
      assertWraps(nimbus.conf, key, "TimedWait", nimbus.cluster.get(key));
    }
    Map<String, Object> fussy =
        Utils.parseJson(topology.get_spouts().get("fussy").get_common().get_json_conf());
    assertWraps(fussy, SPOUT_WAIT, "TimedWait", "my.SpoutWait");
    assertEquals(Map.of("a \"/\\ é", List.of(1, 2.5, true)), fussy.get("other"));
  }

  @Test
  void keepsTheOperatorsHooksAndSocket() throws Exception {
    nimbus.cluster.putAll(Map.of(HOOKS, List.of("our.Hook"), Settings.SOCKET, "/ours"));
    nimbus.conf.put(Settings.SOCKET, "/mine");
    nimbus.submit(withFussySpout());
    assertEquals(List.of("our.Hook", "weir.storm.CountingHook"), nimbus.conf.get(HOOKS));
    assertEquals("/ours", nimbus.conf.get(Settings.SOCKET));
  }

  @Test
  void theOperatorsValidatorStillRefuses() {
    nimbus.cluster.put(
        "weir.delegate.nimbus.topology.validator", StrictTopologyValidator.class.getName());
    // That one allows no dot in a topology's name.
    assertThrows(InvalidTopologyException.class, () -> nimbus.submit(withFussySpout()));
  }

  @Test
  void aSecondPassChangesNothing() throws Exception {
    StormTopology once = nimbus.submit(withFussySpout());
    Map<String, Object> settings = new HashMap<>(nimbus.conf);
    assertEquals(once, nimbus.submit(once.deepCopy()));
    assertEquals(settings, nimbus.conf);
  }

  @Test
  void aFaultLateInTheWorkLeavesTheTopologyAsItCame() throws Exception {
    nimbus.cluster.putAll(Map.of(Settings.SPARE_TASKS, 8, Settings.SPARE_TOPOLOGIES, "*"));
    StormTopology topology = withFussySpout();
    topology.get_bolts().get("count").get_common().set_json_conf("{]");
    assertEquals(topology, nimbus.submit(topology.deepCopy()));
    assertEquals(Set.of(Settings.NOTES), nimbus.conf.keySet());
    assertTrue(nimbus.notes().contains("adding them failed"), nimbus.notes());
  }

  @Test
  void aTopologyMayOptOut() throws Exception {
    nimbus.conf.put(Settings.ENABLED, false);
    nimbus.submit(withFussySpout());
    assertEquals(Set.of(Settings.ENABLED, Settings.NOTES), nimbus.conf.keySet());
  }

  @Test
  void workersOnAnotherVersionsClassPathGetNoProbe() throws Exception {
    nimbus.cluster.put(
        Config.SUPERVISOR_WORKER_VERSION_CLASSPATH_MAP, Map.of("1.2.3", "/storm-1/lib/*"));
    StormTopology topology = withFussySpout();
    topology.set_storm_version("1.2.3");
    nimbus.submit(topology);
    assertFalse(nimbus.conf.containsKey(HOOKS));
    assertTrue(nimbus.notes().contains("another Storm version"), nimbus.notes());

    topology.set_storm_version("2.4.0");
    nimbus.submit(topology);
    assertTrue(nimbus.conf.containsKey(HOOKS));
  }
}
