package weir.probe;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

class WakeSignalTest {
  private static final long NEVER = TimeUnit.DAYS.toNanos(1);

  /** One lost wake-up would leave both sides parked for a day. */
  @Test
  @Timeout(120)
  void noWakeUpIsLost() throws InterruptedException {
    var there = new ConcurrentLinkedQueue<Integer>();
    var back = new ConcurrentLinkedQueue<Integer>();
    WakeSignal far = new WakeSignal(() -> !there.isEmpty());
    WakeSignal near = new WakeSignal(() -> !back.isEmpty());
    Thread echo =
        new Thread(
            () -> {
              try {
                while (true) {
                  far.await(NEVER);
                  for (Integer n = there.poll(); n != null; n = there.poll()) {
                    back.add(n);
                    near.wake();
                  }
                }
              } catch (InterruptedException done) {
                Thread.currentThread().interrupt();
              }
            });
    echo.start();
    for (int n = 0; n < 20_000; n++) {
      there.add(n);
      far.wake();
      while (back.isEmpty()) {
        near.await(NEVER);
      }
      assertEquals(n, back.poll());
    }
    echo.interrupt();
  }

  @Test
  void anInterruptIsPassedOn() {
    Thread.currentThread().interrupt();
    assertThrows(InterruptedException.class, () -> new WakeSignal(() -> false).await(NEVER));
  }
}
