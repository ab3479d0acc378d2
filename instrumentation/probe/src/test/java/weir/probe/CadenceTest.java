package weir.probe;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Times are hours from now, so that the real clock has no part in them. */
class CadenceTest {
  private static final long HOUR = 3_600_000_000_000L;

  private final long start = System.nanoTime();
  private final List<Breach> heard = new ArrayList<>();

  private Cadence cadence(boolean periodic, long period, long jitter, long deadline) {
    return new Cadence(
        new Terms(periodic, period * HOUR, jitter * HOUR, 0, deadline * HOUR),
        (breach, excess) -> heard.add(breach));
  }

  /** Returns the release of each call, and then when the next is due. */
  private List<Long> releases(Cadence cadence, long... calls) {
    List<Long> times = new ArrayList<>();
    for (long call : calls) {
      cadence.begin(start + call * HOUR, -1);
      times.add((cadence.release() - start) / HOUR);
      cadence.end(true);
    }
    times.add(cadence.untilDue(start) / HOUR);
    return times;
  }

  @Test
  void lateCallsDoNotMoveTheGrid() {
    assertEquals(
        List.of(0L, 10L, 20L, 30L, 40L), releases(cadence(true, 10, 0, 10), 0, 13, 29, 31));
    assertEquals(List.of(), heard);
  }

  @Test
  void onlyReleasesPastSavingAreSkipped() {
    assertEquals(List.of(0L, 40L, 50L), releases(cadence(true, 10, 0, 2), 0, 45));
    assertEquals(List.of(0L, 20L, 30L, 40L), releases(cadence(true, 10, 0, 30), 0, 45, 45));
    assertEquals(List.of(Breach.DEADLINE_MISS, Breach.DEADLINE_MISS), heard);
  }

  @Test
  void aLeastGapCountsFromTheLastReleaseLessTheJitter() {
    assertEquals(List.of(0L, 25L, 35L), releases(cadence(false, 10, 0, 0), 0, 25));
    assertEquals(List.of(0L, 7L, 17L), releases(cadence(false, 10, 3, 0), 0, 7));
  }

  @Test
  void aLateAckIsOneMissHoweverOftenItIsSeen() {
    Cadence cadence = cadence(true, 10, 0, 1);
    LatencyTimer timer = new LatencyTimer(100 * HOUR);
    for (long root : new long[] {-2, 0}) {
      cadence.restart();
      cadence.begin(start + root * HOUR, -1);
      timer.start(root, cadence);
      cadence.end(true);
      timer.tidy(0);
      timer.verdict(root, true);
    }
    assertTrue(!cadence.beginIfDue());
    assertEquals(List.of(Breach.DEADLINE_MISS), heard);
  }
}
