package weir.samples;

import java.util.Map;
import java.util.concurrent.atomic.AtomicLongArray;

/** Counts durations to within 0.4%. One thread records; any thread reads. */
final class Histogram {
  /** Each doubling is cut into 2^7 equal buckets. */
  private static final int BITS = 7;

  private final AtomicLongArray counts = new AtomicLongArray((Long.SIZE - BITS) << BITS);

  void record(long nanos) {
    long value = Math.max(0, nanos);
    int shift = Math.max(0, Long.SIZE - 1 - Long.numberOfLeadingZeros(value) - BITS);
    int bucket = (shift << BITS) + (int) (value >> shift);
    counts.lazySet(bucket, counts.get(bucket) + 1);
  }

  /** Adds each count under its bucket's midpoint, so that readers need not know the layout. */
  void addTo(Map<Long, Long> totals) {
    for (int bucket = 0; bucket < counts.length(); bucket++) {
      long count = counts.get(bucket);
      if (count > 0) {
        int shift = Math.max(0, (bucket >> BITS) - 1);
        long lowest = (long) (bucket - (shift << BITS)) << shift;
        totals.merge(lowest + (1L << shift) / 2, count, Long::sum);
      }
    }
  }
}
