package weir.samples;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.storm.Config;
import org.apache.storm.generated.ComponentCommon;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.utils.TupleUtils;
import org.junit.jupiter.api.Test;

class DefinitionTest {
  private static StormTopology pipeline(String args) {
    Flags flags = new Flags(args.split(" "));
    StormTopology topology = Pipeline.define(flags, new Config());
    flags.rejectUnknown();
    return topology;
  }

  @Test
  void tasksAreLeftToTheClusterUnlessGiven() {
    StormTopology t =
        WordCount.define(new Flags("--split-executors", "3", "--count-tasks", "8"), new Config());
    ComponentCommon split = t.get_bolts().get("split").get_common();
    assertEquals(3, split.get_parallelism_hint());
    assertFalse(String.valueOf(split.get_json_conf()).contains("topology.tasks"));
    assertTrue(
        t.get_bolts().get("count").get_common().get_json_conf().contains("\"topology.tasks\":8"));
  }

  @Test
  void stagesFormAChain() {
    StormTopology t = pipeline("--stage a:cpu:20us --stage b:shell:0:2:4");
    assertEquals(Set.of("a", "b"), t.get_bolts().keySet());
    ComponentCommon b = t.get_bolts().get("b").get_common();
    assertEquals("a", b.get_inputs().keySet().iterator().next().get_componentId());
    assertTrue(b.get_streams().isEmpty());
    assertEquals(500_000, Stage.parse("a:wait:0.5ms", true).costNanos());
  }

  @Test
  void topWordsExtendTheRollingCount() {
    assertEquals(
        Set.of("split", "count", "shortlist", "rank"),
        RollingTopWords.define(new Flags(), new Config()).get_bolts().keySet());
  }

  @Test
  void sentimentWeighsGoodWordsAgainstBad() {
    Map.of("All, okay; quite!", 1L, "Quite zany, eh?", -1L, "so so", 0L)
        .forEach(
            (text, want) -> {
              List<Object> scored = List.of(text, 0L);
              for (Sentiment.Step step : Sentiment.Step.values()) {
                scored = step.apply((String) scored.get(0), (Long) scored.get(1));
              }
              assertEquals(want, scored.get(1), text);
            });
  }

  @Test
  void faultsNameTheirCause() {
    Map.of(
            "--rate 5", "at least one --stage",
            "--stage a:nap:1ms", "the kinds are",
            "--stage a:wait:4", "expected a duration",
            "--stage a:wait:1ms:4:2", "4 executors with only 2 tasks",
            "--stage a:noop:0 --rate", "--rate needs a value",
            "--stage a:noop:0 --rate 5 --unlimited", "contradicts",
            "--stage a:noop:0 --receive-buffer 100", "power of 2",
            "--stage a:noop:0 --stages 2", "unknown flag --stages")
        .forEach(
            (args, cause) -> {
              Exception e = assertThrows(IllegalArgumentException.class, () -> pipeline(args));
              assertTrue(e.getMessage().contains(cause), e.getMessage());
            });
  }

  @Test
  void noCountTaskIsHot() {
    for (int tasks : new int[] {2, 6, 12, 16, 24, 32, 48, 60, 64}) {
      int[] words = new int[tasks];
      for (int i = 0; i < SentenceSpout.VOCABULARY / SentenceSpout.WORDS; i++) {
        for (String word : SentenceSpout.sentence(i).split(" ")) {
          words[TupleUtils.chooseTaskIndex(List.of(word), tasks)]++;
        }
      }
      double mean = (double) SentenceSpout.VOCABULARY / tasks;
      for (int count : words) {
        assertEquals(mean, count, mean * 0.01, tasks + " tasks");
      }
    }
  }
}
