package weir.probe;

import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.DoubleAdder;
import java.util.concurrent.atomic.LongAdder;

/** Sums up a sample of the times between events. Races only make it less exact. */
final class IntervalSample {
  private static final int ONE_IN = 16;

  private final LongAdder count = new LongAdder();
  private final DoubleAdder sum = new DoubleAdder();
  private final DoubleAdder squares = new DoubleAdder();

  /** Zero while no time is being taken. */
  private volatile long began;

  void event() {
    long since = began;
    boolean next = ThreadLocalRandom.current().nextInt(ONE_IN) == 0;
    if (since == 0 && !next) {
      return;
    }
    long now = System.nanoTime();
    began = next ? now : 0;
    if (since != 0) {
      double time = now - since;
      count.increment();
      sum.add(time);
      squares.add(time * time);
    }
  }

  /** Leaves the time so far out. */
  void restart() {
    if (began != 0) {
      began = System.nanoTime();
    }
  }

  void report(Message executor, int field) {
    long n = count.sum();
    if (n > 0) {
      executor.child(
          field,
          new Message()
              .number(Proto.Spread.COUNT, n)
              .real(Proto.Spread.SUM, sum.sum())
              .real(Proto.Spread.SQUARES, squares.sum()));
    }
  }
}
