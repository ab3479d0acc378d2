package weir.samples;

import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** The offered load as steps in wall-clock time, so that it accrues while no worker runs. */
final class Schedule {
  /** From {@code micros} on, {@code rate} tuples a second are added to the {@code before}. */
  private static final class Step {
    final long micros;
    final double rate;
    final double before;

    Step(long micros, double rate, double before) {
      this.micros = micros;
      this.rate = rate;
      this.before = before;
    }

    double offered(long at) {
      return before + rate * (at - micros) / 1e6;
    }
  }

  private final Step[] steps;

  private Schedule(Step... steps) {
    this.steps = steps;
  }

  static Schedule steady(long fromMicros, double rate) {
    return new Schedule(new Step(fromMicros, rate, 0));
  }

  /** Reads lines of "MICROSECONDS RATE". A last line that is still being written is left out. */
  static Schedule parse(String text) {
    List<Step> steps = new ArrayList<>();
    Step last = new Step(0, 0, 0);
    String[] lines = text.split("\r?\n", -1);
    for (String line : Arrays.copyOf(lines, lines.length - 1)) {
      if (!line.matches("\\d{1,18} \\d+(\\.\\d+)?")) {
        throw new IllegalArgumentException("expected 'MICROSECONDS RATE', not '" + line + "'");
      }
      String[] fields = line.split(" ");
      long micros = Long.parseLong(fields[0]);
      if (micros < last.micros) {
        throw new IllegalArgumentException("'" + line + "' is earlier than the line before it");
      }
      last = new Step(micros, Double.parseDouble(fields[1]), last.offered(micros));
      steps.add(last);
    }
    return new Schedule(steps.toArray(new Step[0]));
  }

  /** The number of tuples offered up to an instant. */
  long offered(long micros) {
    for (int i = steps.length - 1; i >= 0; i--) {
      if (steps[i].micros <= micros) {
        return (long) steps[i].offered(micros);
      }
    }
    return 0;
  }

  static long nowMicros() {
    Instant now = Instant.now();
    return now.getEpochSecond() * 1_000_000 + now.getNano() / 1_000;
  }
}
