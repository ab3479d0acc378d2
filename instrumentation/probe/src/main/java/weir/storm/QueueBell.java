package weir.storm;

import java.util.ArrayList;
import java.util.List;
import org.apache.storm.metrics2.StormMetricRegistry;
import org.apache.storm.shade.org.jctools.queues.MpscArrayQueue;
import org.apache.storm.utils.JCQueue;
import org.apache.storm.utils.JCQueueMetrics;
import weir.probe.Bell;

/**
 * Rings for each arrival in a queue. It poses as one of the queue's metrics, which alone are told
 * after a tuple is in: a task's hook is told before.
 */
final class QueueBell extends JCQueueMetrics {
  private final Bell bell;

  private QueueBell(Bell bell) {
    // Its gauges go to a registry that nobody reads.
    super("weir", "", "", 0, 0, new StormMetricRegistry(), null, null);
    this.bell = bell;
  }

  static Bell attach(JCQueue queue) throws ReflectiveOperationException {
    MpscArrayQueue<?> main = Internals.get(queue, "recvQueue", MpscArrayQueue.class);
    // Going by its size, a reader could spin on a slot whose writer it has preempted.
    Bell bell =
        new Bell(
            () -> main.relaxedPeek() != null || !queue.isEmptyOverflow(),
            () -> !main.isEmpty() && main.relaxedPeek() == null);
    // Writers may be going through the present list.
    List<?> present = Internals.get(queue, "jcqMetrics", List.class);
    List<Object> listeners = new ArrayList<>(present);
    listeners.add(new QueueBell(bell));
    Internals.set(queue, "jcqMetrics", listeners);
    return bell;
  }

  @Override
  public void notifyArrivals(long count) {
    bell.arrived();
  }
}
