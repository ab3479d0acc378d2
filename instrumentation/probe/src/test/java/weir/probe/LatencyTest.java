package weir.probe;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(60)
class LatencyTest {
  private static final long NEVER = Long.MAX_VALUE;
  private static final long AT_ONCE = -1;

  private static long timed(LatencyTimer timer) {
    Message message = new Message();
    timer.report(message);
    return new Decoded(message.bytes()).timedTuples();
  }

  @Test
  void bucketsAreWithinOnePercentOrHalfAMicrosecond() {
    for (double exponent : new SplittableRandom(1).doubles(20_000, 0, 45).toArray()) {
      long nanos = (long) Math.pow(2, exponent);
      long middle = LatencyHistogram.middleNanos(LatencyHistogram.bucket(nanos / 1000));
      assertEquals((double) nanos, (double) middle, Math.max(500, nanos * 0.01));
    }
  }

  @Test
  void latenciesOutOfRangeGoToTheEnds() {
    LatencyHistogram histogram = new LatencyHistogram();
    histogram.record(Long.MAX_VALUE, 3);
    histogram.record(-5000, 2);
    Message message = new Message();
    histogram.report(message, 15, 16);
    assertEquals(List.of(2L, 3L), new Decoded(message.bytes()).numbers(16));
  }

  @Test
  void onlyAckedRootsCountAndOnlyOnceTheSpoutHears() {
    LatencyTimer timer = new LatencyTimer(NEVER);
    List.of(1L, 2L, 3L).forEach(timer::start);
    timer.verdict(1L, true);
    timer.verdict(1L, true);
    timer.verdict(2L, false);
    timer.verdict(99L, true);
    assertEquals(0, timed(timer));
    timer.ackHeard();
    assertEquals(1, timed(timer));
    assertTrue(timer.isTiming());
  }

  @Test
  void aSampleStandsForAllTuplesAtTheWeightThatChoseIt() {
    LatencyTimer timer = new LatencyTimer(NEVER);
    timer.prune(8 * 2048);
    timer.start(1L);
    assertFalse(timer.isTiming());
    for (long root = 0; root < 800; root++) {
      timer.start(root);
      timer.verdict(root, true);
    }
    timer.prune(8 * 2048 + 800);
    timer.start(1L);
    timer.verdict(1L, true);
    timer.ackHeard();
    assertEquals(801, timed(timer));
  }

  @Test
  void expiredRootsAreForgotten() {
    LatencyTimer timer = new LatencyTimer(AT_ONCE);
    List.of(1L, 2L).forEach(timer::start);
    timer.verdict(1L, true);
    timer.prune(2);
    timer.verdict(2L, true);
    timer.ackHeard();
    assertEquals(0, timed(timer));
  }

  @Test
  void rootsExpireWhileNoSidecarListens(@TempDir Path folder) throws InterruptedException {
    ExecutorMeter spout = new ExecutorMeter();
    spout.addTask(1);
    LatencyTimer timer = spout.timeTuples(AT_ONCE);
    spout.rootEmitted(1L);
    WorkerMeter worker = new WorkerMeter("words-1", 6700);
    worker.add(spout);
    CountDownLatch tried = new CountDownLatch(1);
    worker.start(folder.resolve("absent").toString(), state -> tried.countDown());
    tried.await();
    worker.stop();
    assertFalse(timer.isTiming());
  }
}
