package weir.scheduler;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.Map;
import org.apache.storm.Config;
import org.apache.storm.utils.Time;
import org.junit.jupiter.api.Test;

/** The bolt has task 3 in the base worker, and tasks 4 and 5 in an extra worker each. */
final class ElasticLayoutTest extends SchedulerFixture {
  ElasticLayoutTest() {
    super(5);
    conf.put("weir.elastic.workers", 2);
    conf.put("weir.elastic.stages", Map.of("work", 1));
    conf.put(Config.TOPOLOGY_AUTO_TASK_HOOKS, List.of("weir.storm.CountingHook"));
    submit("t", 1, "", "");
  }

  private void request(int count, long millisLeft) {
    long until = System.currentTimeMillis() + millisLeft;
    String json = "{'version':1,'topologies':{},'extra_workers':{'t':{'count':%d,'until':%d}}}";
    plans.putAll(Plan.parse(String.format(json, count, until).replace('\'', '"')));
  }

  @Test
  void extraWorkersComeAndGoBesideABaseWorkerThatStays() {
    assertEquals("a1 a1 a1 - -", round("t"));
    request(2, 60_000);
    assertEquals("a1 a1 a1 b1 c1", round("t"));
    request(1, 60_000);
    assertEquals("a1 a1 a1 b1 -", round("t"));
  }

  @Test
  void aWorkerThatWasJustRemovedIsNotPutBackIntoItsSlot() {
    Time.SimulatedTime clock = new Time.SimulatedTime();
    try {
      request(1, 60_000);
      assertEquals("a1 a1 a1 b1 -", round("t"));
      request(0, 60_000);
      assertEquals("a1 a1 a1 - -", round("t"));
      request(1, 60_000);
      assertEquals("a1 a1 a1 b2 -", round("t"));
      request(0, 60_000);
      assertEquals("a1 a1 a1 - -", round("t"));
      Time.advanceTimeSecs(30);
      request(1, 60_000);
      assertEquals("a1 a1 a1 b1 -", round("t"));
    } finally {
      clock.close();
    }
  }

  @Test
  void aRequestThatHasExpiredChangesNothingEvenThroughARebalance() {
    request(1, 60_000);
    assertEquals("a1 a1 a1 b1 -", round("t"));
    request(0, -1);
    assertEquals("a1 a1 a1 b1 -", round("t"));
    assertEquals("a1 a1 a1 b1 -", rebalance("t"));
  }

  @Test
  void aDeadWorkerIsReplacedAndTheBaseWorkerGoesFirst() {
    request(2, 60_000);
    assertEquals("a1 a1 a1 b1 c1", round("t"));
    plans.clear();
    lose("t", "c");
    assertEquals("a1 a1 a1 b1 a2", round("t"));
    lose("t", "a");
    assertEquals("b2 b2 b2 b1 -", round("t"));
    assertTrue(status.get("t").contains("no free slot"), status.get("t"));
  }

  @Test
  void aSlotOnALostHostIsNotCountedOn() {
    request(1, 60_000);
    assertEquals("a1 a1 a1 b1 -", round("t"));
    supervisors.remove("b");
    supervisors.remove("c");
    lose("t", "a");
    assertEquals("- - - - -", round("t"));
    assertTrue(status.get("t").contains("no free slot"), status.get("t"));
  }

  @Test
  void aKeyedStageLeavesTheBaseWorkerOnlyOnRequestAndThenStaysSpread() {
    conf.put("weir.elastic.stages", Map.of());
    conf.put("weir.elastic.keyed", Map.of("work", 1));
    submit("t", 1, "", "");
    request(1, 60_000);
    assertEquals("a1 a1 a1 - -", round("t"));
    plans.get("t").stateless.add("work");
    assertEquals("a1 a1 a1 b1 -", round("t"));
    plans.clear();
    assertEquals("a1 a1 a1 b1 -", rebalance("t"));
    lose("t", "b");
    assertEquals("a1 a1 a1 c1 -", round("t"));
  }

  @Test
  void withoutTheProbeEveryExecutorIsPlaced() {
    conf.remove(Config.TOPOLOGY_AUTO_TASK_HOOKS);
    submit("t", 1, "", "");
    assertTrue(round("t").matches("(..)( \\1){4}"), round("t"));
  }
}
