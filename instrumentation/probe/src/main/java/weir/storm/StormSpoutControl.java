package weir.storm;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.storm.daemon.worker.Worker;
import org.apache.storm.executor.Executor;
import org.apache.storm.spout.ISpout;
import org.slf4j.LoggerFactory;
import weir.probe.SpoutControl;
import weir.probe.TokenBucket;

/**
 * Throttles and stops spouts inside Storm's own loop, which goes on taking acks meanwhile. Nothing
 * is touched until a spout is limited or drained.
 */
final class StormSpoutControl implements SpoutControl {
  private static final String PENDING = "maxSpoutPending";

  private final StormWakeSupport wakeSupport;
  private final Map<Integer, WrappedExecutor> wrapped = new HashMap<>();
  private boolean unsupported;

  StormSpoutControl(StormWakeSupport wakeSupport) {
    this.wakeSupport = wakeSupport;
  }

  @Override
  public synchronized boolean applyLimits(int firstTask, TokenBucket tokenBucket, long inFlight) {
    try {
      WrappedExecutor spout = wrap(firstTask);
      if (spout != null) {
        spout.controls.tokenBucket = tokenBucket;
        int limit = inFlight > 0 ? (int) Math.min(inFlight, Integer.MAX_VALUE) : spout.ownLimit;
        Internals.set(spout.executor, PENDING, limit);
      }
      return spout != null;
    } catch (ReflectiveOperationException | RuntimeException | LinkageError failure) {
      return giveUp(failure);
    }
  }

  /** Puts a gate before its spouts, unless it is there, and tells whether it could. */
  synchronized boolean install(SpoutGate gate) {
    try {
      WrappedExecutor spout = wrap(gate.firstTask());
      if (spout != null) {
        spout.controls.gate = gate;
      }
      return spout != null;
    } catch (ReflectiveOperationException | RuntimeException | LinkageError failure) {
      return giveUp(failure);
    }
  }

  private boolean giveUp(Throwable failure) {
    unsupported = true;
    LoggerFactory.getLogger(StormSpoutControl.class)
        .warn("Weir cannot limit or close spouts here", failure);
    return false;
  }

  /** Returns null if the executor cannot be reached just now. */
  private WrappedExecutor wrap(int firstTask) throws ReflectiveOperationException {
    if (!wrapped.containsKey(firstTask) && !unsupported) {
      for (Object running : runningExecutors()) {
        Executor executor = Internals.find(running, Executor.class);
        if (executor.getTaskIds().get(0) == firstTask) {
          wrap(firstTask, executor);
        }
      }
    }
    return wrapped.get(firstTask);
  }

  private void wrap(int firstTask, Executor executor) throws ReflectiveOperationException {
    List<?> spouts = Internals.get(executor, "spouts", List.class);
    if (spouts == null || spouts.size() < executor.getTaskIds().size()) {
      // Its thread has yet to fill the list.
      return;
    }
    WrappedExecutor spout =
        new WrappedExecutor(executor, Internals.get(executor, PENDING, Integer.class));
    List<ISpout> controlled = new ArrayList<>();
    for (Object task : spouts) {
      controlled.add(new ControlledSpout((ISpout) task, spout.controls, controlled.isEmpty()));
    }
    // Storm is going through the list on another thread, and this wrapper's field is final.
    Internals.set(executor, "spouts", Collections.unmodifiableList(controlled));
    wrapped.put(firstTask, spout);
  }

  /**
   * The worker is reachable only through a timer's queued task. While that task runs, this is
   * empty.
   */
  private List<?> runningExecutors() throws ReflectiveOperationException {
    Object timer = Internals.get(wakeSupport.worker(), "refreshCredentialsTimer", Object.class);
    Object thread = Internals.get(timer, "task", Object.class);
    for (Object entry : Internals.get(thread, "queue", Collection.class)) {
      Runnable timerTask = Internals.find(Internals.find(entry, Runnable.class), Runnable.class);
      Worker worker = Internals.find(timerTask, Worker.class);
      Object executors = Internals.get(worker, "executorsAtom", AtomicReference.class).get();
      if (executors != null) {
        return (List<?>) executors;
      }
    }
    return new ArrayList<>();
  }

  private static final class WrappedExecutor {
    final Executor executor;
    final int ownLimit;
    final ControlledSpout.Controls controls = new ControlledSpout.Controls();

    WrappedExecutor(Executor executor, int ownLimit) {
      this.executor = executor;
      this.ownLimit = ownLimit;
    }
  }
}
