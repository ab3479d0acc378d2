package weir.probe;

import java.util.concurrent.atomic.AtomicLongArray;

/** Counts latencies to within 1%, or half a microsecond. One thread writes; any may read. */
final class LatencyHistogram {
  private static final int PRECISION_BITS = 6;
  private static final int PER_DOUBLING = 1 << PRECISION_BITS;

  /** About 19 hours. */
  private static final long MAX_MICROS = (1L << 36) - 1;

  private final AtomicLongArray counts = new AtomicLongArray(bucket(MAX_MICROS) + 1);

  void record(long nanos, long weight) {
    int bucket = bucket(Math.min(Math.max(nanos / 1000, 0), MAX_MICROS));
    counts.lazySet(bucket, counts.get(bucket) + weight);
  }

  /** Writes the times to one field, and their counts to another. */
  void report(Message message, int timesField, int countsField) {
    for (int bucket = 0; bucket < counts.length(); bucket++) {
      long count = counts.get(bucket);
      if (count > 0) {
        message.number(timesField, middleNanos(bucket)).number(countsField, count);
      }
    }
  }

  static int bucket(long micros) {
    int shift = Math.max(0, 63 - Long.numberOfLeadingZeros(micros) - PRECISION_BITS);
    return shift * PER_DOUBLING + (int) (micros >> shift);
  }

  static long middleNanos(int bucket) {
    int shift = Math.max(0, bucket / PER_DOUBLING - 1);
    long lowest = (long) (bucket - shift * PER_DOUBLING) << shift;
    return lowest * 1000 + (500L << shift);
  }
}
