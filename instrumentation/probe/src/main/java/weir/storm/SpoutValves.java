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
import weir.probe.Gate;
import weir.probe.Valves;

/**
 * Holds spouts back inside Storm's own loop, which goes on taking acks meanwhile. Nothing is
 * touched until a spout is limited.
 */
final class SpoutValves implements Valves {
  private static final String PENDING = "maxSpoutPending";

  private final Wakeups wakeups;
  private final Map<Integer, Fitted> fitted = new HashMap<>();
  private boolean unworkable;

  SpoutValves(Wakeups wakeups) {
    this.wakeups = wakeups;
  }

  @Override
  public boolean fit(int firstTask, Gate gate, long inFlight) {
    try {
      if (!fitted.containsKey(firstTask) && !unworkable) {
        install(firstTask, gate);
      }
      Fitted spout = fitted.get(firstTask);
      if (spout != null) {
        int limit = inFlight > 0 ? (int) Math.min(inFlight, Integer.MAX_VALUE) : spout.ownLimit;
        Internals.set(spout.executor, PENDING, limit);
      }
      return spout != null;
    } catch (ReflectiveOperationException | RuntimeException | LinkageError failure) {
      unworkable = true;
      LoggerFactory.getLogger(SpoutValves.class).warn("Weir cannot limit spouts here", failure);
      return false;
    }
  }

  private void install(int firstTask, Gate gate) throws ReflectiveOperationException {
    for (Object running : runningExecutors()) {
      Executor executor = Internals.find(running, Executor.class);
      if (executor.getTaskIds().get(0) == firstTask) {
        Fitted spout = new Fitted(executor, Internals.get(executor, PENDING, Integer.class));
        List<?> spouts = Internals.get(executor, "spouts", List.class);
        List<ISpout> gated = new ArrayList<>();
        spouts.forEach(task -> gated.add(new Gated((ISpout) task, gate, gated.isEmpty())));
        // Storm is going through the list on another thread, and this wrapper's field is final.
        Internals.set(executor, "spouts", Collections.unmodifiableList(gated));
        fitted.put(firstTask, spout);
      }
    }
  }

  /** Only a timer's chore leads to the worker. While that runs there are none. */
  private List<?> runningExecutors() throws ReflectiveOperationException {
    Object timer = Internals.get(wakeups.worker(), "refreshCredentialsTimer", Object.class);
    Object thread = Internals.get(timer, "task", Object.class);
    for (Object entry : Internals.get(thread, "queue", Collection.class)) {
      Runnable chore = Internals.find(Internals.find(entry, Runnable.class), Runnable.class);
      Worker worker = Internals.find(chore, Worker.class);
      Object executors = Internals.get(worker, "executorsAtom", AtomicReference.class).get();
      if (executors != null) {
        return (List<?>) executors;
      }
    }
    return new ArrayList<>();
  }

  private static final class Fitted {
    final Executor executor;
    final int ownLimit;

    Fitted(Executor executor, int ownLimit) {
      this.executor = executor;
      this.ownLimit = ownLimit;
    }
  }

  /** The first task asks the gate for all, so that none gets the others' share. */
  private static final class Gated implements ISpout {
    private static final long serialVersionUID = 1;

    private final transient ISpout spout;
    private final transient Gate gate;
    private final boolean asks;

    Gated(ISpout spout, Gate gate, boolean asks) {
      this.spout = spout;
      this.gate = gate;
      this.asks = asks;
    }

    @Override
    public void nextTuple() {
      if (asks ? gate.admits(System.nanoTime()) : !gate.isClosed()) {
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
