package weir.storm;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.storm.task.GeneralTopologyContext;
import org.apache.storm.testing.TestWordCounter;
import org.apache.storm.testing.TestWordSpout;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.tuple.Fields;
import org.apache.storm.utils.TupleUtils;
import org.junit.jupiter.api.Test;
import weir.probe.KeyRouter;
import weir.probe.SpreadStage;

final class KeyedOutputsTest {
  @Test
  void aKeyGoesWhereStormWouldSendItWithoutTheTasksForExtraWorkers() {
    TopologyBuilder builder = new TopologyBuilder();
    builder.setSpout("in", new TestWordSpout());
    builder.setBolt("work", new TestWordCounter()).fieldsGrouping("in", new Fields("c", "a"));
    Map<String, Map<String, Fields>> fields =
        Map.of("in", Map.of("default", new Fields("a", "b", "c")));
    GeneralTopologyContext context =
        new GeneralTopologyContext(
            builder.createTopology(), Map.of(), Map.of(), Map.of(), fields, "job-1");
    KeyRouter router = new KeyRouter("work", new SpreadStage(10, 30, 2, 7), Set.of());
    KeyedOutputs outputs = new KeyedOutputs(context, "in", List.of(router));

    for (Object key : new Object[] {"word", -5L, null, new byte[] {1, 2}, List.of(3)}) {
      List<Integer> receivers = new ArrayList<>(List.of(30));
      outputs.redirect("other", Arrays.asList("x", "y", key), receivers);
      assertEquals(List.of(30), receivers);
      outputs.redirect("default", Arrays.asList("x", "y", key), receivers);
      assertEquals(List.of(10 + TupleUtils.chooseTaskIndex(Arrays.asList(key, "x"), 7)), receivers);
    }
  }
}
