package weir.storm;

import java.util.ArrayList;
import java.util.List;
import org.apache.storm.shade.org.jctools.queues.MpscArrayQueue;
import org.apache.storm.utils.JCQueue;
import org.apache.storm.utils.JCQueueMetrics;
import weir.probe.WakeSignal;

/**
 * Wakes a queue's reader at each arrival. It takes the place of one of the queue's metrics, which
 * alone are told after a tuple is in: a task's hook is told before.
 */
final class QueueSignal extends JCQueueMetrics {
  private WakeSignal signal;

  /** Never called, and so never linked: Storm's constructor differs between versions. */
  private QueueSignal() {
    super("", "", "", 0, 0, null, null, null);
  }

  /** Storm 3 can put ticks and flushes in a lane of their own, and tells nobody of those. */
  private static boolean hasControlLane(JCQueue queue) throws ReflectiveOperationException {
    try {
      return Internals.get(queue, "controlQueue", Object.class) != null;
    } catch (NoSuchFieldException olderStorm) {
      return false;
    }
  }

  /** Returns null for a queue that could not signal all its tuples, whose reader must poll. */
  static WakeSignal attach(JCQueue queue) throws ReflectiveOperationException {
    if (hasControlLane(queue)) {
      return null;
    }
    MpscArrayQueue<?> main = Internals.get(queue, "recvQueue", MpscArrayQueue.class);
    // Writers may be going through the present list.
    List<?> present = Internals.get(queue, "jcqMetrics", List.class);
    List<Object> listeners = new ArrayList<>(present);
    QueueSignal listener = Internals.copyAs(QueueSignal.class, listeners.get(0));
    // Going by its size, a reader could spin on a slot whose writer it has preempted.
    listener.signal =
        new WakeSignal(
            () -> main.relaxedPeek() != null || !queue.isEmptyOverflow(),
            () -> !main.isEmpty() && main.relaxedPeek() == null);
    listeners.set(0, listener);
    Internals.set(queue, "jcqMetrics", listeners);
    return listener.signal;
  }

  @Override
  public void notifyArrivals(long count) {
    super.notifyArrivals(count);
    signal.arrived();
  }
}
