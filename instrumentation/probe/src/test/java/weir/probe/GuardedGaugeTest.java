package weir.probe;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class GuardedGaugeTest {
  private static long firstAnswer(GuardedGauge gauge) {
    long reading;
    do {
      reading = gauge.getAsLong();
    } while (reading < 0);
    return reading;
  }

  @Test
  void aHangingGaugeIsUnknownAndItsLateAnswerIsDiscarded() {
    CountDownLatch release = new CountDownLatch(1);
    AtomicInteger calls = new AtomicInteger();
    GuardedGauge gauge =
        new GuardedGauge(
            () -> {
              boolean first = calls.incrementAndGet() == 1;
              release.await();
              return first ? 1L : 42L;
            });
    // Were each of these to wait for the gauge, the test would time out.
    for (int i = 0; i < 1000; i++) {
      assertEquals(-1, gauge.getAsLong());
    }
    release.countDown();
    assertEquals(42, firstAnswer(gauge));
  }

  @Test
  void aThrowingGaugeIsUnknownUntilItRecovers() {
    AtomicInteger calls = new AtomicInteger();
    GuardedGauge gauge =
        new GuardedGauge(
            () -> {
              if (calls.incrementAndGet() == 1) {
                throw new NoClassDefFoundError("a broker's client");
              }
              return 7L;
            });
    assertEquals(-1, gauge.getAsLong());
    assertEquals(7, firstAnswer(gauge));
  }
}
