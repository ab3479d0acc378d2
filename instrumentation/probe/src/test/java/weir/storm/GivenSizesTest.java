package weir.storm;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.util.Map;
import org.apache.storm.daemon.StormCommon;
import org.apache.storm.generated.ComponentCommon;
import org.apache.storm.generated.InvalidTopologyException;
import org.apache.storm.testing.TestWordCounter;
import org.apache.storm.topology.TopologyBuilder;
import org.junit.jupiter.api.Test;

class GivenSizesTest {
  @Test
  void executorsAreSetAndTasksOnlyRise() throws Exception {
    TopologyBuilder builder = FakeNimbus.wordCount();
    builder.setBolt("few", new TestWordCounter(), 1).setNumTasks(2).shuffleGrouping("words");
    builder.setBolt("many", new TestWordCounter(), 1).setNumTasks(9).shuffleGrouping("words");
    FakeNimbus nimbus = new FakeNimbus();
    nimbus.conf.putAll(Map.of("weir.executors.few", 5, "weir.executors.many", 5));
    var components = StormCommon.allComponents(nimbus.submit(builder.createTopology()));
    Map.of("few", 5, "many", 9)
        .forEach(
            (name, tasks) -> {
              Object bolt = components.get(name);
              ComponentCommon common = StormCommon.getComponentCommon(bolt);
              assertEquals(5, common.get_parallelism_hint());
              Number got = (Number) StormCommon.componentConf(bolt).get("topology.tasks");
              assertEquals(tasks, got.intValue());
            });
  }

  @Test
  void aMistakeIsRefused() {
    Map.of("weir.executors.nobody", 2, "weir.executors.count", 0)
        .forEach(
            (key, executors) -> {
              FakeNimbus nimbus = new FakeNimbus();
              nimbus.conf.put(key, executors);
              assertThrows(
                  InvalidTopologyException.class,
                  () -> nimbus.submit(FakeNimbus.wordCount().createTopology()));
            });
  }
}
