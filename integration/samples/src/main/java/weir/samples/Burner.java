package weir.samples;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

/** Computes for an amount of the thread's CPU time, so that a busy host makes it take longer. */
final class Burner {
  private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
  private static final long MIN_ROUNDS = 200;
  private static final long MAX_ROUNDS = 50_000;

  /** A round takes about half of this. */
  private static final long NANOS_PER_ROUND = 4;

  /** The halves of the first and last look at the clock that fall outside what they measure. */
  private static final long CLOCK_NANOS = clockCost();

  /** Kept in a field so that the compiler cannot drop the work. */
  private long state = 1;

  private long overspent;

  void burn(long nanos) {
    long left = nanos - Math.min(overspent + CLOCK_NANOS, nanos / 2);
    long deadline = THREADS.getCurrentThreadCpuTime() + left;
    while (left > 0) {
      // Reading the clock is a system call, so close in on the deadline in a few long strides.
      stir(Math.min(MAX_ROUNDS, Math.max(MIN_ROUNDS, left / NANOS_PER_ROUND)));
      left = deadline - THREADS.getCurrentThreadCpuTime();
    }
    overspent = -left;
  }

  /** The least of many tries: a cold JVM's would differ by a good part of a short burn. */
  private static long clockCost() {
    int reads = 2_000;
    long least = Long.MAX_VALUE;
    for (int attempt = 0; attempt < 50; attempt++) {
      long first = THREADS.getCurrentThreadCpuTime();
      long last = first;
      for (int i = 0; i < reads; i++) {
        last = THREADS.getCurrentThreadCpuTime();
      }
      least = Math.min(least, (last - first) / reads);
    }
    return least;
  }

  private void stir(long rounds) {
    long x = state;
    for (long i = 0; i < rounds; i++) {
      x ^= x << 13;
      x ^= x >>> 7;
      x ^= x << 17;
    }
    state = x;
  }
}
