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
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.TopologyContext;
import org.slf4j.LoggerFactory;
import weir.probe.SpoutControl;
import weir.probe.TokenBucket;

/**
 * Throttles spouts inside Storm's own loop, which goes on taking acks meanwhile. Nothing is touched
 * until a spout is limited.
 */
final class StormSpoutControl implements SpoutControl {
  private static final String PENDING = "maxSpoutPending";

  private final StormWakeSupport wakeSupport;
  private final Map<Integer, LimitedSpout> limited = new HashMap<>();
  private boolean unsupported;

  StormSpoutControl(StormWakeSupport wakeSupport) {
    this.wakeSupport = wakeSupport;
  }

  @Override
  public boolean applyLimits(int firstTask, TokenBucket tokenBucket, long inFlight) {
    try {
      if (!limited.containsKey(firstTask) && !unsupported) {
        install(firstTask, tokenBucket);
      }
      LimitedSpout spout = limited.get(firstTask);
      if (spout != null) {
        int limit = inFlight > 0 ? (int) Math.min(inFlight, Integer.MAX_VALUE) : spout.ownLimit;
        Internals.set(spout.executor, PENDING, limit);
      }
      return spout != null;
    } catch (ReflectiveOperationException | RuntimeException | LinkageError failure) {
      unsupported = true;
      LoggerFactory.getLogger(StormSpoutControl.class)
          .warn("Weir cannot limit spouts here", failure);
      return false;
    }
  }

  private void install(int firstTask, TokenBucket tokenBucket) throws ReflectiveOperationException {
    for (Object running : runningExecutors()) {
      Executor executor = Internals.find(running, Executor.class);
      if (executor.getTaskIds().get(0) == firstTask) {
        LimitedSpout spout =
            new LimitedSpout(executor, Internals.get(executor, PENDING, Integer.class));
        List<?> spouts = Internals.get(executor, "spouts", List.class);
        List<ISpout> throttled = new ArrayList<>();
        spouts.forEach(
            task ->
                throttled.add(new ThrottledSpout((ISpout) task, tokenBucket, throttled.isEmpty())));
        // Storm is going through the list on another thread, and this wrapper's field is final.
        Internals.set(executor, "spouts", Collections.unmodifiableList(throttled));
        limited.put(firstTask, spout);
      }
    }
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

  private static final class LimitedSpout {
    final Executor executor;
    final int ownLimit;

    LimitedSpout(Executor executor, int ownLimit) {
      this.executor = executor;
      this.ownLimit = ownLimit;
    }
  }

  /** The first task asks the token bucket for all, so that none gets the others' share. */
  private static final class ThrottledSpout implements ISpout {
    private static final long serialVersionUID = 1;

    private final transient ISpout spout;
    private final transient TokenBucket tokenBucket;
    private final boolean asks;

    ThrottledSpout(ISpout spout, TokenBucket tokenBucket, boolean asks) {
      this.spout = spout;
      this.tokenBucket = tokenBucket;
      this.asks = asks;
    }

    @Override
    public void nextTuple() {
      if (asks ? tokenBucket.admits(System.nanoTime()) : !tokenBucket.isClosed()) {
        spout.nextTuple();
      }
    }

    @Override
    public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector out) {
      spout.open(conf, context, out);
    }

    @Override
    public void close() {
      spout.close();
    }

    @Override
    public void activate() {
      spout.activate();
    }

    @Override
    public void deactivate() {
      spout.deactivate();
    }

    @Override
    public void ack(Object id) {
      spout.ack(id);
    }

    @Override
    public void fail(Object id) {
      spout.fail(id);
    }
  }
}
