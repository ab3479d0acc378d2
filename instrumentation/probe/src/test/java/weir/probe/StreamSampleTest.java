package weir.probe;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

class StreamSampleTest {
  private static final long SECOND = TimeUnit.SECONDS.toNanos(1);

  private final StreamSample sample = new StreamSample("words", "default");

  private int triesAt(long now, long cost) {
    sample.renew(now);
    int tries = 0;
    for (; sample.isDue(); tries++) {
      sample.tried(now, now + cost);
    }
    return tries;
  }

  @Test
  void triesTheFirstTuplesAndThenOneNowAndThen() {
    assertEquals(16, triesAt(0, 0));
    assertEquals(0, triesAt(SECOND / 2, 0));
    assertEquals(1, triesAt(SECOND, SECOND / 100));
    assertEquals(0, triesAt(10 * SECOND, 0), "a costly try is followed by a long pause");
    assertEquals(1, triesAt(12 * SECOND, 0));
    sample.fail("no");
    assertEquals(0, triesAt(100 * SECOND, 0));
  }
}
