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

class HelmTest implements Waking {
  private static final long SECOND = 1_000_000_000;

  private final ExecutorMeter executor = new ExecutorMeter();
  private final List<Long> demoted = new ArrayList<>();
  private final Helm helm = new Helm(List.of(executor), demoted::addAll);

  HelmTest() {
    executor.addTask(4);
  }

  @Override
  public Bell bellOf(int firstTask) {
    return new Bell(() -> false);
  }

  @Override
  public Collection<Long> helperThreads() {
    return List.of();
  }

  private static Steering grant(long serial) {
    Steering steering = new Steering(serial, false);
    steering.shares.put(4, 0.1);
    steering.terms.put(4, new Terms(false, SECOND, 0, 0, 0));
    return steering;
  }

  @Test
  void termsLapseAndWakingDoesNot() {
    executor.seesAllWaits();
    helm.turn(grant(1), this, 0);
    helm.turn(grant(2), this, 4 * SECOND);
    helm.turn(grant(2), this, 8 * SECOND);
    assertEquals(SECOND, executor.timekeeper().imposed().period);
    helm.turn(grant(2), this, 10 * SECOND);
    assertNull(executor.timekeeper().imposed());
    assertTrue(executor.timekeeper().isWoken());
    helm.turn(new Steering(3, false), this, 11 * SECOND);
    assertFalse(executor.timekeeper().isWoken());
  }

  @Test
  void anExecutorThatMayPollIsNeverConfirmed() {
    helm.turn(grant(1), this, 0);
    assertFalse(executor.timekeeper().isWoken());
  }

  @Test
  void whatOnlyTheSidecarPacedGivesItsPriorityUpAtOnce() {
    executor.claim();
    helm.turn(grant(1), this, 0);
    helm.turn(null, this, 6 * SECOND);
    assertEquals(List.of(executor.kernelId()), demoted);
  }

  @Test
  void withNoSidecarAnOverrunGivesItsPriorityUp() throws Exception {
    var thread = Executors.newSingleThreadExecutor();
    thread.submit(executor::claim).get();
    Steering unpaced = grant(1);
    unpaced.terms.clear();
    helm.turn(unpaced, this, 0);
    helm.turn(null, this, 6 * SECOND);
    helm.turn(null, this, 7 * SECOND);
    assertEquals(List.of(), demoted);
    thread
        .submit(
            () -> {
              while (Host.currentThreadCpu() < SECOND / 10) {
                Thread.onSpinWait();
              }
            })
        .get();
    helm.turn(null, this, 7 * SECOND + SECOND / 10);
    thread.shutdown();
    assertEquals(List.of(executor.kernelId()), demoted);
  }
}
