package weir.samples;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import org.junit.jupiter.api.Test;

class ScheduleTest {
  @Test
  void accruesEachRateFromItsInstant() {
    Schedule s = Schedule.parse("1000000 100\n3000000 0\n5000000 2.5\n");
    assertEquals(0, s.offered(500_000));
    assertEquals(50, s.offered(1_500_000));
    assertEquals(200, s.offered(4_000_000));
    assertEquals(205, s.offered(7_000_000));
  }

  @Test
  void ignoresALineThatIsStillBeingWritten() {
    assertEquals(20, Schedule.parse("0 10\n1000000 5").offered(2_000_000));
  }

  @Test
  void refusesNonsense() {
    assertThrows(IllegalArgumentException.class, () -> Schedule.parse("1 fast\n"));
    assertThrows(IllegalArgumentException.class, () -> Schedule.parse("2 1\n1 1\n"));
  }
}
