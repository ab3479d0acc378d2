package weir.probe;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** Says which tuples of a stream to try to serialize, and keeps the result. Any thread may call. */
public final class StreamSample {
  private static final int FIRST_TUPLES = 16;
  private static final long MIN_INTERVAL = TimeUnit.SECONDS.toNanos(1);

  /** The next sample waits this many times as long as the last one took. */
  private static final long INTERVAL_PER_COST = 1000;

  private final String component;
  private final String stream;
  private final AtomicInteger due = new AtomicInteger(FIRST_TUPLES);
  private volatile long nextAt;
  private volatile boolean passed;
  private volatile String failure;

  StreamSample(String component, String stream) {
    this.component = component;
    this.stream = stream;
  }

  /** Tells whether the next tuple should be tried. */
  public boolean isDue() {
    return due.get() > 0 && failure == null;
  }

  /** Counts a try, whatever came of it. */
  public void tried(long started, long ended) {
    nextAt = ended + Math.max(MIN_INTERVAL, (ended - started) * INTERVAL_PER_COST);
    due.decrementAndGet();
  }

  /** Records that a tuple was written and read back. */
  public void pass() {
    passed = true;
  }

  /** Records why a tuple does not serialize, which ends the sampling. */
  public void fail(String cause) {
    failure = cause;
  }

  /** The reporter calls this, so that the emitting thread need not read the clock. */
  void renew(long now) {
    if (due.get() <= 0 && now - nextAt >= 0) {
      due.set(1);
    }
  }

  Message report() {
    Message sample =
        new Message()
            .text(Proto.Serialization.COMPONENT, component)
            .text(Proto.Serialization.STREAM, stream)
            .ifKnown(Proto.Serialization.PASSED, passed ? 1 : -1);
    return failure == null ? sample : sample.text(Proto.Serialization.FAILURE, failure);
  }
}
