package weir.probe;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

class BellTest {
  private static final long NEVER = TimeUnit.DAYS.toNanos(1);

  /** One lost wake-up would leave both sides parked for a day. */
  @Test
  @Timeout(120)
  void noWakeUpIsLost() throws InterruptedException {
    var there = new ConcurrentLinkedQueue<Integer>();
    var back = new ConcurrentLinkedQueue<Integer>();
    Bell far = new Bell(() -> !there.isEmpty());
    Bell near = new Bell(() -> !back.isEmpty());
    Thread echo =
        new Thread(
            () -> {
              try {
                while (true) {
                  far.await(NEVER);
                  for (Integer n = there.poll(); n != null; n = there.poll()) {
                    back.add(n);
                    near.ring();
                  }
                }
              } catch (InterruptedException done) {
                Thread.currentThread().interrupt();
              }
            });
    echo.start();
    for (int n = 0; n < 20_000; n++) {
      there.add(n);
      far.ring();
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
    assertThrows(InterruptedException.class, () -> new Bell(() -> false).await(NEVER));
  }
}
