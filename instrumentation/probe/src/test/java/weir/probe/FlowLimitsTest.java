package weir.probe;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;

class FlowLimitsTest {
  private static final long MILLISECOND = 1_000_000;

  private static int admitted(TokenBucket tokenBucket, long fromMillis, long toMillis, int batch) {
    int tuples = 0;
    for (long now = fromMillis * MILLISECOND; now < toMillis * MILLISECOND; now += 10_000) {
      for (int left = tokenBucket.admits(now) ? batch : 0; left > 0; left--, tuples++) {
        tokenBucket.emitted();
      }
    }
    return tuples;
  }

  @Test
  void lanesDealOneStagesTuplesEvenlyAndLeaveOthers() {
    ActiveTasks activeTasks = new ActiveTasks(3, 10, List.of(3L, 5L, 99L), 3);
    Map<Integer, Integer> got = new TreeMap<>();
    for (int i = 0; i < 80; i++) {
      List<Integer> receivers = new ArrayList<>(List.of(3 + i % 8, 11));
      activeTasks.redirect(receivers);
      receivers.forEach(task -> got.merge(task, 1, Integer::sum));
    }
    assertEquals(Map.of(3, 40, 5, 40, 11, 80), got);
    assertTrue(activeTasks.parks(7) && !activeTasks.parks(5) && !activeTasks.parks(11));
  }

  @Test
  void gateKeepsItsRateAndSavesLittleUp() {
    for (int batch : new int[] {1, 20}) {
      TokenBucket tokenBucket = new TokenBucket();
      tokenBucket.set(200_000, 0);
      assertEquals(1000, admitted(tokenBucket, 0, 5000, batch), batch);
      assertEquals(250, admitted(tokenBucket, 60_000, 61_000, batch), batch);
      tokenBucket.set(0, 0);
      assertEquals(100 * batch, admitted(tokenBucket, 61_000, 61_001, batch));
    }
  }

  @Test
  void allIsLiftedOnceTheSidecarIsSilent() {
    ExecutorMeter spout = new ExecutorMeter();
    spout.addTask(1);
    spout.claim();
    Steering steering = new Steering(1, false);
    steering.activeTasks.add(new ActiveTasks(2, 4, List.of(2L), 1));
    steering.inFlight.put(1, 7L);
    List<Long> limits = new ArrayList<>();
    SpoutControl spoutControl = (task, tokenBucket, inFlight) -> limits.add(inFlight);
    ControlLease lease = new ControlLease(List.of(spout), threads -> {});
    FlowLimits flowLimits = new FlowLimits(List.of(spout));

    lease.update(steering, null, 0);
    flowLimits.apply(lease.inForce(4000 * MILLISECOND), spoutControl);
    assertEquals(1, flowLimits.activeTasks().length);
    assertNull(lease.inForce(6000 * MILLISECOND));
    flowLimits.apply(null, spoutControl);
    assertEquals(0, flowLimits.activeTasks().length);
    assertEquals(List.of(7L, 0L), limits);
  }
}
