package weir.storm;

import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import weir.probe.ExecutorMeter;

/**
 * Stops one executor's spouts in two steps. First they are not asked for more tuples, and go on
 * taking acks at full speed. Once nothing is in flight they are deactivated, which is when a
 * KafkaSpout commits.
 */
final class SpoutGate {
  private final ExecutorMeter meter;
  private final List<Integer> tasks;
  private final AtomicInteger deactivatedTasks = new AtomicInteger();

  /** It is null while the gate is open. */
  private volatile Closing closing;

  SpoutGate(ExecutorMeter meter, List<Integer> tasks) {
    this.meter = meter;
    this.tasks = tasks;
  }

  int firstTask() {
    return Collections.min(tasks);
  }

  void close() {
    if (closing == null) {
      closing = new Closing();
    }
  }

  void open() {
    closing = null;
  }

  boolean isClosed() {
    return closing != null;
  }

  /** Tells whether the executor's thread has been turned away since the gate closed. */
  boolean isReached() {
    Closing current = closing;
    return current != null && current.reached;
  }

  boolean hasTuplesInFlight() {
    return meter.inFlight() > 0;
  }

  boolean isDeactivated() {
    return deactivatedTasks.get() == tasks.size();
  }

  /** Notes a tuple that is now in flight. Any thread may call it. */
  void emitted() {
    Closing current = closing;
    if (current != null && current.reached) {
      // It emits from ack(), as Trident's coordinator does, or from a thread of its own.
      current.deactivates = true;
    }
  }

  /** Tells the executor's thread, which the gate has turned away, whether to deactivate. */
  boolean deactivates() {
    Closing current = closing;
    if (current == null) {
      return false;
    }
    current.reached = true;
    if (!hasTuplesInFlight()) {
      current.deactivates = true;
    }
    return current.deactivates;
  }

  void countDeactivated(int change) {
    deactivatedTasks.addAndGet(change);
  }

  private static final class Closing {
    /** Set once no call of nextTuple() is under way. */
    volatile boolean reached;

    volatile boolean deactivates;
  }
}
