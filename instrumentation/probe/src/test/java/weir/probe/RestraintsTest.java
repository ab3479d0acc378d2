package weir.probe;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;

class RestraintsTest {
  private static final long MILLISECOND = 1_000_000;

  private static int admitted(Gate gate, long fromMillis, long toMillis, int batch) {
    int tuples = 0;
    for (long now = fromMillis * MILLISECOND; now < toMillis * MILLISECOND; now += 10_000) {
      for (int left = gate.admits(now) ? batch : 0; left > 0; left--, tuples++) {
        gate.emitted();
      }
    }
    return tuples;
  }

  @Test
  void lanesDealOneStagesTuplesEvenlyAndLeaveOthers() {
    Lanes lanes = new Lanes(3, 10, List.of(3L, 5L, 99L));
    Map<Integer, Integer> got = new TreeMap<>();
    for (int i = 0; i < 80; i++) {
      List<Integer> receivers = new ArrayList<>(List.of(3 + i % 8, 11));
      lanes.redirect(receivers);
      receivers.forEach(task -> got.merge(task, 1, Integer::sum));
    }
    assertEquals(Map.of(3, 40, 5, 40, 11, 80), got);
    assertTrue(lanes.parks(7) && !lanes.parks(5) && !lanes.parks(11));
  }

  @Test
  void gateKeepsItsRateAndSavesLittleUp() {
    for (int batch : new int[] {1, 20}) {
      Gate gate = new Gate();
      gate.set(200_000, 0);
      assertEquals(1000, admitted(gate, 0, 5000, batch), batch);
      assertEquals(250, admitted(gate, 60_000, 61_000, batch), batch);
      gate.set(0, 0);
      assertEquals(100 * batch, admitted(gate, 61_000, 61_001, batch));
    }
  }

  @Test
  void allIsLiftedOnceTheSidecarIsSilent() {
    ExecutorMeter spout = new ExecutorMeter();
    spout.addTask(1);
    spout.claim();
    Steering steering = new Steering(1, false);
    steering.lanes.add(new Lanes(2, 4, List.of(2L)));
    steering.inFlight.put(1, 7L);
    List<Long> limits = new ArrayList<>();
    Valves valves = (task, gate, inFlight) -> limits.add(inFlight);
    Helm helm = new Helm(List.of(spout), threads -> {});
    Restraints restraints = new Restraints(List.of(spout));

    helm.turn(steering, null, 0);
    restraints.keep(helm.inForce(4000 * MILLISECOND), valves);
    assertEquals(1, restraints.lanes().length);
    assertNull(helm.inForce(6000 * MILLISECOND));
    restraints.keep(null, valves);
    assertEquals(0, restraints.lanes().length);
    assertEquals(List.of(7L, 0L), limits);
  }
}
