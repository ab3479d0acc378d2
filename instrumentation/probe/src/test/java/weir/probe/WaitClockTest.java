package weir.probe;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import org.junit.jupiter.api.Test;

class WaitClockTest {
  private final WaitClock clock = new WaitClock();

  private void waited(Wait wait, long from, long to, long work) {
    clock.begin(wait, from, work);
    clock.end(wait, to, work);
  }

  @Test
  void emptyPollsAreWaitingAndWorkIsNot() {
    waited(Wait.INPUT, 10, 20, 0);
    waited(Wait.INPUT, 25, 30, 0);
    assertEquals(20, clock.total(Wait.INPUT, 35));
    waited(Wait.INPUT, 70, 80, 1);
    assertEquals(30, clock.total(Wait.INPUT, 100));
  }

  @Test
  void onlyAnEmptyPollForInputShowsWhetherPollsReturnAtOnce() {
    final long milli = 1_000_000;
    waited(Wait.PENDING_LIMIT, 0, milli, 0);
    waited(Wait.PENDING_LIMIT, milli + 10, 2 * milli, 0);
    assertFalse(clock.isPrompt());
    waited(Wait.INPUT, 2 * milli + 10, 3 * milli, 0);
    assertTrue(clock.isPrompt());
    waited(Wait.INPUT, 50 * milli, 51 * milli, 1);
    assertTrue(clock.isPrompt());
    waited(Wait.INPUT, 251 * milli, 252 * milli, 1);
    assertFalse(clock.isPrompt());
    waited(Wait.BACKPRESSURE, 252 * milli + 10, 253 * milli, 1);
    clock.recount(Wait.BACKPRESSURE, Wait.INPUT);
    assertTrue(clock.isPrompt());
  }

  @Test
  void anOpenWaitGrows() {
    waited(Wait.INPUT, 0, 5, 0);
    clock.begin(Wait.INPUT, 1000, 1);
    assertEquals(15, clock.total(Wait.INPUT, 1010));
    assertEquals(4005, clock.total(Wait.INPUT, 5000));
    assertEquals(0, clock.total(Wait.BACKPRESSURE, 5000));
  }

  @Test
  void kindsDoNotOverlap() {
    waited(Wait.INPUT, 0, 10, 0);
    waited(Wait.BACKPRESSURE, 12, 30, 0);
    waited(Wait.PENDING_LIMIT, 33, 60, 0);
    waited(Wait.INPUT, 64, 100, 0);
    assertEquals(50, clock.total(Wait.INPUT, 100));
    assertEquals(20, clock.total(Wait.BACKPRESSURE, 100));
    assertEquals(30, clock.total(Wait.PENDING_LIMIT, 100));
  }
}
