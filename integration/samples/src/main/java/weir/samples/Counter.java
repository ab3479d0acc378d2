package weir.samples;

import java.util.concurrent.atomic.AtomicLong;

/** A number that one thread writes, without the cost of an atomic update, and any thread reads. */
final class Counter {
  private final AtomicLong value = new AtomicLong();

  void add(long amount) {
    value.lazySet(value.get() + amount);
  }

  long get() {
    return value.get();
  }
}
