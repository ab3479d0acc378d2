package weir.probe;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.Test;

class ControlLeaseTest implements WakeSupport {
  private static final long SECOND = 1_000_000_000;

  private final ExecutorMeter executor = new ExecutorMeter();
  private final List<Long> demoted = new ArrayList<>();
  private final ControlLease lease = new ControlLease(List.of(executor), demoted::addAll);

  ControlLeaseTest() {
    executor.addTask(4);
  }

  @Override
  public WakeSignal signalOf(int firstTask) {
    return new WakeSignal(() -> false);
  }

  @Override
  public Collection<Long> helperThreads() {
    return List.of();
  }

  private static Steering grant(long serial) {
    Steering steering = new Steering(serial, false);
    steering.shares.put(4, 0.1);
    steering.contracts.put(4, new TimingContract(false, SECOND, 0, 0, 0));
    return steering;
  }

  @Test
  void termsLapseAndWakingDoesNot() {
    executor.seesAllWaits();
    lease.update(grant(1), this, 0);
    lease.update(grant(2), this, 4 * SECOND);
    lease.update(grant(2), this, 8 * SECOND);
    assertEquals(SECOND, executor.controls().realtimeState().imposed().period);
    lease.update(grant(2), this, 10 * SECOND);
    assertNull(executor.controls().realtimeState().imposed());
    assertTrue(executor.controls().realtimeState().isWoken());
    lease.update(new Steering(3, false), this, 11 * SECOND);
    assertFalse(executor.controls().realtimeState().isWoken());
  }

  @Test
  void anExecutorThatMayPollIsNeverConfirmed() {
    lease.update(grant(1), this, 0);
    assertFalse(executor.controls().realtimeState().isWoken());
  }

  @Test
  void whatOnlyTheSidecarPacedGivesItsPriorityUpAtOnce() {
    executor.claim();
    lease.update(grant(1), this, 0);
    lease.update(null, this, 6 * SECOND);
    assertEquals(List.of(executor.kernelId()), demoted);
  }

  @Test
  void withNoSidecarAnOverrunGivesItsPriorityUp() throws Exception {
    var thread = Executors.newSingleThreadExecutor();
    thread.submit(executor::claim).get();
    Steering unpaced = grant(1);
    unpaced.contracts.clear();
    lease.update(unpaced, this, 0);
    lease.update(null, this, 6 * SECOND);
    lease.update(null, this, 7 * SECOND);
    assertEquals(List.of(), demoted);
    thread
        .submit(
            () -> {
              while (Host.currentThreadCpu() < SECOND / 10) {
                Thread.onSpinWait();
              }
            })
        .get();
    lease.update(null, this, 7 * SECOND + SECOND / 10);
    thread.shutdown();
    assertEquals(List.of(executor.kernelId()), demoted);
  }
}
