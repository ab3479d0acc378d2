package weir.probe;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Times are hours from now, so that the real clock has no part in them. */
class ReleaseScheduleTest {
  private static final long HOUR = 3_600_000_000_000L;

  private final long start = System.nanoTime();
  private final List<ViolationKind> heard = new ArrayList<>();

  private ReleaseSchedule schedule(boolean periodic, long period, long jitter, long deadline) {
    return new ReleaseSchedule(
        new TimingContract(periodic, period * HOUR, jitter * HOUR, 0, deadline * HOUR),
        (violation, excess) -> heard.add(violation));
  }

  /** Returns the release of each call, and then when the next is due. */
  private List<Long> releases(ReleaseSchedule schedule, long... calls) {
    List<Long> times = new ArrayList<>();
    for (long call : calls) {
      schedule.begin(start + call * HOUR, -1);
      times.add((schedule.release() - start) / HOUR);
      schedule.end(true);
    }
    times.add(schedule.untilDue(start) / HOUR);
    return times;
  }

  @Test
  void lateCallsDoNotMoveTheGrid() {
    assertEquals(
        List.of(0L, 10L, 20L, 30L, 40L), releases(schedule(true, 10, 0, 10), 0, 13, 29, 31));
    assertEquals(List.of(), heard);
  }

  @Test
  void onlyReleasesPastSavingAreSkipped() {
    assertEquals(List.of(0L, 40L, 50L), releases(schedule(true, 10, 0, 2), 0, 45));
    assertEquals(List.of(0L, 20L, 30L, 40L), releases(schedule(true, 10, 0, 30), 0, 45, 45));
    assertEquals(List.of(ViolationKind.DEADLINE_MISS, ViolationKind.DEADLINE_MISS), heard);
  }

  @Test
  void aLeastGapCountsFromTheLastReleaseLessTheJitter() {
    assertEquals(List.of(0L, 25L, 35L), releases(schedule(false, 10, 0, 0), 0, 25));
    assertEquals(List.of(0L, 7L, 17L), releases(schedule(false, 10, 3, 0), 0, 7));
  }

  @Test
  void aLateAckIsOneMissHoweverOftenItIsSeen() {
    ReleaseSchedule schedule = schedule(true, 10, 0, 1);
    LatencyTimer timer = new LatencyTimer(100 * HOUR);
    for (long root : new long[] {-2, 0}) {
      schedule.restart();
      schedule.begin(start + root * HOUR, -1);
      timer.start(root, schedule);
      schedule.end(true);
      timer.prune(0);
      timer.verdict(root, true);
    }
    assertTrue(!schedule.beginIfDue());
    assertEquals(List.of(ViolationKind.DEADLINE_MISS), heard);
  }
}
