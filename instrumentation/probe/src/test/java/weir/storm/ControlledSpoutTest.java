package weir.storm;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import org.apache.storm.spout.ISpout;
import org.junit.jupiter.api.Test;
import weir.probe.ExecutorMeter;

class ControlledSpoutTest {
  private final List<String> calls = new ArrayList<>();
  private final ExecutorMeter meter = new ExecutorMeter();
  private final SpoutGate gate = new SpoutGate(meter, List.of(1));
  private final ControlledSpout spout;

  ControlledSpoutTest() {
    Object own =
        Proxy.newProxyInstance(
            ISpout.class.getClassLoader(),
            new Class<?>[] {ISpout.class},
            (proxy, method, args) -> calls.add(method.getName()));
    ControlledSpout.Controls controls = new ControlledSpout.Controls();
    controls.gate = gate;
    spout = new ControlledSpout((ISpout) own, controls, true);
  }

  private void emit() {
    meter.rootEmitted();
    gate.emitted();
  }

  @Test
  void itIsDeactivatedAfterItsLastAckAndNotBefore() {
    emit();
    gate.close();
    // The call of nextTuple() that was under way.
    emit();
    spout.nextTuple();
    meter.failed();
    spout.nextTuple();
    assertEquals(List.of(), calls);
    assertFalse(gate.isDeactivated());

    meter.acked(0);
    spout.nextTuple();
    spout.nextTuple();
    assertEquals(List.of("deactivate"), calls);
    assertTrue(gate.isDeactivated());

    gate.open();
    spout.nextTuple();
    assertEquals(List.of("deactivate", "activate", "nextTuple"), calls);
  }

  @Test
  void oneThatEmitsAtAClosedGateIsDeactivatedAtOnce() {
    emit();
    gate.close();
    spout.nextTuple();
    emit();
    spout.nextTuple();
    assertEquals(List.of("deactivate"), calls);
    assertTrue(gate.hasTuplesInFlight());
  }

  @Test
  void nimbusCannotActivateItWhileTheGateIsClosed() {
    gate.close();
    spout.nextTuple();
    spout.deactivate();
    spout.activate();
    spout.nextTuple();
    assertEquals(List.of("deactivate"), calls);

    gate.open();
    spout.nextTuple();
    spout.deactivate();
    spout.activate();
    assertEquals(List.of("deactivate", "activate", "nextTuple", "deactivate", "activate"), calls);
  }
}
