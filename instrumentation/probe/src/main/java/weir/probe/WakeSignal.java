package weir.probe;

import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/**
 * Wakes the one thread that reads a queue. No wake-up is lost: the reader says that it will sleep
 * and then looks, and a writer adds and then wakes it.
 */
public final class WakeSignal {
  private static final long WRITER_TIMEOUT_NANOS = 1_000_000;

  private final AtomicReference<Thread> sleeper = new AtomicReference<>();
  private final IntervalSample arrivals = new IntervalSample();
  private final BooleanSupplier hasInput;
  private final BooleanSupplier isBeingWritten;

  /** For a queue whose writers never leave it half written. */
  public WakeSignal(BooleanSupplier hasInput) {
    this(hasInput, () -> false);
  }

  /** Only the reader's thread asks whether there is input. */
  public WakeSignal(BooleanSupplier hasInput, BooleanSupplier isBeingWritten) {
    this.hasInput = hasInput;
    this.isBeingWritten = isBeingWritten;
  }

  /** Call this, on any thread, once input can be seen. */
  public void wake() {
    // A plain read could overtake the write to the queue.
    LockSupport.unpark(sleeper.getAndSet(null));
  }

  /** Wakes the reader for a new tuple, and notes when it came. */
  public void arrived() {
    wake();
    arrivals.event();
  }

  IntervalSample arrivals() {
    return arrivals;
  }

  /** Parks until there is input, for at most so long. It may return early. */
  public void await(long nanos) throws InterruptedException {
    sleeper.set(Thread.currentThread());
    if (!hasInput()) {
      LockSupport.parkNanos(nanos);
    }
    // The reader would spin until the writer is done, which it may have preempted.
    while (isBeingWritten.getAsBoolean() && !Thread.currentThread().isInterrupted()) {
      sleeper.set(Thread.currentThread());
      if (isBeingWritten.getAsBoolean()) {
        LockSupport.parkNanos(WRITER_TIMEOUT_NANOS);
      }
    }
    sleeper.lazySet(null);
    if (Thread.interrupted()) {
      throw new InterruptedException();
    }
  }

  boolean hasInput() {
    return hasInput.getAsBoolean();
  }
}
