package weir.samples;

import java.util.ArrayDeque;
import java.util.BitSet;
import java.util.Queue;

/**
 * One spout task's share of the queue: every {@code count}-th tuple from {@code index} on, known
 * here by offsets 0, 1, 2 and so on. The spout's thread changes it; any thread may read its totals.
 */
final class Partition {
  static final long NONE = -1;

  private static final int COMPACT_AFTER = 1 << 16;

  final int index;
  final int count;

  private final Counter next = new Counter();
  private final Counter committed = new Counter();
  private final Counter completed = new Counter();
  private final Counter awaitingReplay = new Counter();
  private final Queue<Long> replay = new ArrayDeque<>();

  /** Bit i says whether offset {@code base + i} has been acked. */
  private BitSet acked = new BitSet();

  private long base;

  Partition(int index, int count, long resumeAt) {
    this.index = index;
    this.count = count;
    base = resumeAt;
    next.add(resumeAt);
    committed.add(resumeAt);
    completed.add(resumeAt);
  }

  /** The offset to emit next, failed ones first, or {@link #NONE}. */
  long take(long offered) {
    Long failed = replay.poll();
    if (failed != null) {
      awaitingReplay.add(-1);
      return failed;
    }
    long offset = next.get();
    if (sequence(offset) >= offered) {
      return NONE;
    }
    next.add(1);
    return offset;
  }

  /** An offset's place in the whole queue. */
  long sequence(long offset) {
    return offset * count + index;
  }

  void ack(long offset) {
    completed.add(1);
    acked.set(Math.toIntExact(offset - base));
    int from = (int) (committed.get() - base);
    int to = acked.nextClearBit(from);
    committed.add(to - from);
    if (to >= COMPACT_AFTER) {
      acked = acked.get(to, acked.length());
      base += to;
    }
  }

  void fail(long offset) {
    replay.add(offset);
    awaitingReplay.add(1);
  }

  /** Tuples that are due and not in flight. */
  long backlog(long offered) {
    long due = (offered - index + count - 1) / count;
    return Math.max(0, due - next.get()) + awaitingReplay.get();
  }

  /** All offsets below this are acked, so a restart resumes here. */
  long committed() {
    return committed.get();
  }

  /** How many distinct offsets are acked, those beyond a gap included. */
  long completed() {
    return completed.get();
  }
}
