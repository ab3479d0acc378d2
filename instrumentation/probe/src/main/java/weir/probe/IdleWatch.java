package weir.probe;

import java.util.Collection;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;

/** Tells whether a bolt has had nothing to do. It is for one thread. */
final class IdleWatch {
  private final Collection<StreamCounts> inputs;
  private final WaitClock waits;
  private final BooleanSupplier seesAllWaits;
  private final LongSupplier queue;
  private long lastInputs = -1;
  private long lastWaited;

  IdleWatch(
      Collection<StreamCounts> inputs,
      WaitClock waits,
      BooleanSupplier seesAllWaits,
      LongSupplier queue) {
    this.inputs = inputs;
    this.waits = waits;
    this.seesAllWaits = seesAllWaits;
    this.queue = queue;
  }

  /**
   * Tells whether, since it was last asked, the bolt has executed no tuple and has found its queue
   * empty. One that is in the middle of a long tuple has done only the first.
   */
  boolean wasIdle() {
    long executed = inputs.stream().mapToLong(counts -> counts.total(IdleWatch::carriesData)).sum();
    long waited = waits.total(Wait.INPUT, 0);
    boolean hasWaited = waits.isWaiting(Wait.INPUT) || waited != lastWaited;
    boolean foundNothing = seesAllWaits.getAsBoolean() ? hasWaited : queue.getAsLong() == 0;
    boolean idle = foundNothing && executed == lastInputs;
    lastInputs = executed;
    lastWaited = waited;
    return idle;
  }

  /** Checkpoints and their acks go on during a drain. */
  private static boolean carriesData(String stream) {
    return !stream.startsWith("__") && !"$checkpoint".equals(stream);
  }
}
