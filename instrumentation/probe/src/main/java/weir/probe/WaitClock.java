package weir.probe;

import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongArray;

/**
 * Adds up one thread's waiting. Only waits are timed, so a saturated executor pays nothing. Times
 * are nanoseconds since the thread started; that thread writes and any other may read, lock-free.
 */
final class WaitClock {
  /** A poll that waits for input takes a millisecond at least. */
  private static final long PROMPT_NANOS = 500_000;

  /**
   * For each kind of wait, twice its total. During a wait it is twice (total - start) plus one, so
   * that a single read sees a long wait grow.
   */
  private final AtomicLongArray totals = new AtomicLongArray(Wait.values().length);

  private final AtomicLong cpu = new AtomicLong();
  private final AtomicBoolean prompt = new AtomicBoolean();
  private long lastStart;
  private long lastEnd;
  private long workAtLastEnd = -1;

  /** The length of the poll before the latest wait, or -1 if that did some work. */
  private long emptyPoll = -1;

  /**
   * Opens a wait. If {@code work} has not moved since the last one, the time between them was an
   * empty poll and is waiting too; otherwise polling would pass for load.
   */
  void begin(Wait wait, long now, long work) {
    boolean wasEmpty = work == workAtLastEnd;
    lastStart = wasEmpty ? lastEnd : now;
    emptyPoll = wasEmpty ? now - lastEnd : -1;
    notePoll(wait);
    totals.lazySet(wait.ordinal(), totals.get(wait.ordinal()) - 2 * lastStart + 1);
  }

  void end(Wait wait, long now, long work) {
    totals.lazySet(wait.ordinal(), totals.get(wait.ordinal()) + 2 * now - 1);
    lastEnd = now;
    workAtLastEnd = work;
  }

  /** Counts the wait that has just ended as another kind. */
  void recount(Wait from, Wait to) {
    long packed = 2 * (lastEnd - lastStart);
    totals.lazySet(from.ordinal(), totals.get(from.ordinal()) - packed);
    totals.lazySet(to.ordinal(), totals.get(to.ordinal()) + packed);
    notePoll(to);
  }

  private void notePoll(Wait followedBy) {
    if (emptyPoll >= 0 && followedBy == Wait.INPUT) {
      prompt.lazySet(emptyPoll < PROMPT_NANOS);
    }
  }

  void addCpu(long nanos) {
    cpu.lazySet(cpu.get() + nanos);
  }

  long total(Wait wait, long now) {
    long packed = totals.get(wait.ordinal());
    return Math.max(0, (packed >> 1) + ((packed & 1) == 0 ? 0 : now));
  }

  boolean isWaiting(Wait wait) {
    return (totals.get(wait.ordinal()) & 1) != 0;
  }

  /** Tells whether the latest poll that found no input returned at once. */
  boolean isPrompt() {
    return prompt.get();
  }

  Message report(long now) {
    return new Message()
        .number(Proto.Waits.IDLE, total(Wait.INPUT, now))
        .number(Proto.Waits.BACKPRESSURE, total(Wait.BACKPRESSURE, now))
        .number(Proto.Waits.PENDING_LIMIT, total(Wait.PENDING_LIMIT, now))
        .number(Proto.Waits.CPU, cpu.get())
        .ifKnown(Proto.Waits.PROMPT, isPrompt() ? 1 : -1);
  }
}
