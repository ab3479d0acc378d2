package weir.samples;

import java.util.concurrent.locks.LockSupport;

/** Waits without using the CPU, as a call to a database does. For one thread at a time. */
final class Waiter {
  private long overslept;

  void await(long nanos) {
    if (nanos == 0) {
      return;
    }
    // A park overshoots by tens of microseconds. Taking that off the next one keeps the mean true;
    // the limit keeps a long stall from turning into a burst.
    long deadline = System.nanoTime() + nanos - Math.min(overslept, nanos / 2);
    long left = deadline - System.nanoTime();
    while (left > 0 && !Thread.currentThread().isInterrupted()) {
      LockSupport.parkNanos(left);
      left = deadline - System.nanoTime();
    }
    overslept = Math.max(0, -left);
  }
}
