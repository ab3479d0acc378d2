package weir.probe;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class DrainTest {
  private static final long SECOND = TimeUnit.SECONDS.toNanos(1);

  private final ExecutorMeter bolt = new ExecutorMeter();
  private final Counter input = bolt.addTask(1);
  private final Drain drain = new Drain(List.of(bolt), Proto.Report.DRAIN);

  @BeforeEach
  void request() {
    bolt.seesAllWaits();
    bolt.claim();
    drain.update(new DrainRequest(7, 1, false), 0);
  }

  private String report(long seconds) {
    Message report = new Message();
    drain.report(report, seconds * SECOND);
    List<Decoded> found = new Decoded(report.bytes()).children(Proto.Report.DRAIN);
    if (found.isEmpty()) {
      return "open";
    }
    List<Long> quietFor = found.get(0).numbers(Proto.Drain.QUIET_FOR);
    return quietFor.isEmpty() ? "busy" : "quiet for " + quietFor.get(0) / SECOND;
  }

  @Test
  void aRequestLastsOnlyWhileItIsRenewed() {
    drain.update(new DrainRequest(7, 2, false), 4 * SECOND);
    // A file gives the same request each time that it is read.
    drain.update(new DrainRequest(7, 2, false), 8 * SECOND);
    assertTrue(drain.isRequested(9 * SECOND));
    assertFalse(drain.isRequested(10 * SECOND));
  }

  @Test
  void aDrainThatHasEndedCannotBeRenewed() {
    drain.update(new DrainRequest(7, 2, false), 6 * SECOND);
    assertFalse(drain.isRequested(6 * SECOND));

    drain.update(new DrainRequest(8, 3, false), 7 * SECOND);
    assertTrue(drain.isRequested(7 * SECOND));
    drain.update(new DrainRequest(8, 4, true), 7 * SECOND);
    drain.update(new DrainRequest(8, 5, false), 7 * SECOND);
    assertFalse(drain.isRequested(7 * SECOND));
  }

  @Test
  void itIsQuietOnlyOnceSpoutsAndBoltsHaveNothingLeft() {
    bolt.beginWait(Wait.INPUT);
    assertEquals("open", report(0));
    drain.noteSpouts(Drain.Spouts.CLOSED);
    assertEquals("busy", report(0));
    assertEquals("busy", report(1));
    drain.noteSpouts(Drain.Spouts.EMPTY);
    assertEquals("quiet for 0", report(2));
    bolt.executed(input, "$checkpointspout", "$checkpoint");
    assertEquals("quiet for 2", report(4));
  }

  @Test
  void itIsIdleOnceNoSpoutIsAskedForTuplesWhateverAwaitsItsAck() {
    bolt.beginWait(Wait.INPUT);
    drain.noteSpouts(Drain.Spouts.CLOSED);
    assertEquals(List.of(), idleFor(0));
    assertEquals(List.of(), idleFor(1));
    drain.noteSpouts(Drain.Spouts.STOPPED);
    assertEquals(List.of(0L), idleFor(2));
    assertEquals(List.of(SECOND), idleFor(3));
    assertEquals("busy", report(3));
    bolt.executed(input, "before", "default");
    assertEquals(List.of(), idleFor(4));
  }

  private List<Long> idleFor(long seconds) {
    Message report = new Message();
    drain.report(report, seconds * SECOND);
    return new Decoded(report.bytes())
        .children(Proto.Report.DRAIN)
        .get(0)
        .numbers(Proto.Drain.IDLE_FOR);
  }

  @Test
  void aTupleThatNoSpoutTracksIsWaitedFor() {
    drain.noteSpouts(Drain.Spouts.EMPTY);
    bolt.beginWait(Wait.INPUT);
    bolt.endWait(Wait.INPUT);
    assertEquals("busy", report(0));
    // The bolt is still in execute().
    assertEquals("busy", report(1));
    bolt.executed(input, "before", "default");
    bolt.beginWait(Wait.INPUT);
    assertEquals("busy", report(2));
    assertEquals("quiet for 0", report(3));
  }
}
