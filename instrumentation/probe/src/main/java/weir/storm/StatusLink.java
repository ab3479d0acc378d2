package weir.storm;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import org.apache.storm.daemon.worker.WorkerState;
import org.apache.storm.messaging.IConnection;
import org.apache.storm.messaging.TaskMessage;
import org.apache.storm.messaging.netty.BackPressureStatus;

/**
 * A connection that carries statuses to another worker's port. It is apart from Storm's own, so a
 * status never waits behind tuples, and it is of Storm's transport, so it has the same security.
 *
 * <p>A status would crash a worker that does not expect one, and any worker may take over the port.
 * So nothing is sent until the other side has shown, in its greeting, that it does.
 */
final class StatusLink {
  /** No task has these numbers. */
  static final int STATUS_TASK = -2;

  private static final int GREETING_TASK = 0;

  private final Function<AtomicBoolean[], IConnection> connect;
  private final int lastTask;
  private IConnection connection;

  /** The transport sets the flag of each task that a greeting lists. */
  private AtomicBoolean[] flags;

  StatusLink(Function<AtomicBoolean[], IConnection> connect, int lastTask) {
    this.connect = connect;
    this.lastTask = lastTask;
  }

  /** Adds to what a worker tells each new connection, which is the tasks under backpressure. */
  static Object mark(Object greeting) {
    BackPressureStatus status = (BackPressureStatus) greeting;
    List<Integer> tasks = new ArrayList<>(Collections.singletonList(GREETING_TASK));
    if (status.bpTasks != null) {
      tasks.addAll(status.bpTasks);
    }
    return new BackPressureStatus(status.workerId, tasks, status.nonBpTasks);
  }

  void send(byte[] status) {
    if (connection == null) {
      flags = new AtomicBoolean[lastTask + 1];
      for (int task = 0; task <= lastTask; task++) {
        flags[task] = new AtomicBoolean();
      }
      connection = connect.apply(flags);
    }
    if (!flags[GREETING_TASK].get()) {
      return;
    }
    if (WorkerState.isConnectionReady(connection)) {
      connection.send(Collections.singleton(new TaskMessage(STATUS_TASK, status)).iterator());
    } else {
      // The next to listen there must greet afresh.
      close();
    }
  }

  void close() {
    if (connection != null) {
      connection.close();
      connection = null;
    }
  }
}
