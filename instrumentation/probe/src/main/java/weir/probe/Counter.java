package weir.probe;

import java.util.concurrent.atomic.AtomicLong;

/** A count that the executor's own thread raises without a memory fence. */
public final class Counter {
  private final AtomicLong own = new AtomicLong();
  private final AtomicLong foreign = new AtomicLong();

  void add(boolean onOwnThread) {
    if (onOwnThread) {
      own.lazySet(own.get() + 1);
    } else {
      foreign.incrementAndGet();
    }
  }

  long total() {
    return own.get() + foreign.get();
  }

  long foreign() {
    return foreign.get();
  }
}
