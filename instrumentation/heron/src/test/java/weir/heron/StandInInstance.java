package weir.heron;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.apache.heron.api.hooks.info.BoltExecuteInfo;
import org.apache.heron.api.hooks.info.EmitInfo;
import org.apache.heron.api.hooks.info.SpoutAckInfo;
import org.apache.heron.api.topology.TopologyContext;
import org.apache.heron.api.tuple.Tuple;
import org.apache.heron.common.basics.ExecutorLooper;
import org.apache.heron.common.basics.WakeableLooper;

/**
 * Calls the hook as an instance would, in Heron's real loop. The rest of an instance is not
 * published. Its arguments are its kind, its task, the socket, and then those that Heron gives.
 *
 * <p>A spout emits up to 50 tuples a second, each of which is acked 200 ms later. A bolt gets 50 a
 * second, and takes 5 ms over each before execute and 5 ms in it. In a "blind" one, the probe
 * cannot find the loop.
 */
public final class StandInInstance {
  private static final String PENDING = "topology.max.spout.pending";
  private static final Duration GAP = Duration.ofMillis(20);
  private static final Duration STEP = Duration.ofMillis(5);
  private static final Duration ROUND_TRIP = Duration.ofMillis(200);

  private final ExecutorLooper loop = new ExecutorLooper();
  private final Map<String, Object> conf = new HashMap<>();
  private final AtomicInteger waiting = new AtomicInteger();
  private final Queue<Long> inFlight = new ArrayDeque<>();
  private final int task;
  private ProbeHook hook = new ProbeHook();

  StandInInstance(int task, String socket) {
    this.task = task;
    conf.putAll(
        Map.of(
            "weir.probe.socket",
            socket,
            PENDING,
            "100",
            "topology.reliability.mode",
            "ATLEAST_ONCE"));
  }

  public static void main(String[] args) throws InterruptedException {
    StandInInstance instance = new StandInInstance(Integer.parseInt(args[1]), args[2]);
    Thread gateway = new Thread(instance::feed, "GatewayThread");
    gateway.setDaemon(true);
    gateway.start();
    Thread executor = new Thread(() -> instance.run(args[0]), "ExecutorThread");
    executor.start();
    executor.join();
  }

  private void feed() {
    for (long due = System.nanoTime();
        !Thread.currentThread().isInterrupted();
        due += GAP.toNanos()) {
      LockSupport.parkNanos(due - System.nanoTime());
      waiting.updateAndGet(n -> Math.min(n + 1, 10));
      loop.wakeUp();
    }
  }

  private void run(String kind) {
    boolean isSpout = "spout".equals(kind);
    Map<String, Object> answers =
        Map.of(
            "getThisTaskId",
            task,
            "getThisSources",
            isSpout ? Map.of() : Map.of("source", "shuffle"));
    TopologyContext context = answering(TopologyContext.class, answers);
    if ("blind".equals(kind)) {
      hook.prepare(conf, context);
    } else {
      hook.prepare(conf, context, new Context(new Collector(loop)));
    }
    // As after any new physical plan.
    hook = new ProbeHook();
    loop.addTasksOnWakeup(isSpout ? this::produce : this::execute);
    loop.loop();
  }

  private void produce() {
    while (!inFlight.isEmpty() && System.nanoTime() - inFlight.peek() >= ROUND_TRIP.toNanos()) {
      hook.spoutAck(
          new SpoutAckInfo("id", task, Duration.ofNanos(System.nanoTime() - inFlight.remove())));
    }
    int most = Integer.parseInt((String) conf.get(PENDING));
    if (inFlight.size() < most && waiting.get() > 0) {
      waiting.decrementAndGet();
      inFlight.add(System.nanoTime());
      hook.emit(new EmitInfo(List.of(), "default", task, List.of()));
    } else if (inFlight.size() < most) {
      // A polite nextTuple, which spares the test's machine.
      LockSupport.parkNanos(500_000);
    }
    if (inFlight.size() < most) {
      loop.wakeUp();
    }
  }

  private void execute() {
    Tuple tuple =
        answering(
            Tuple.class, Map.of("getSourceComponent", "source", "getSourceStreamId", "default"));
    for (int n = waiting.getAndSet(0); n > 0; n--) {
      LockSupport.parkNanos(STEP.toNanos());
      long began = System.nanoTime();
      LockSupport.parkNanos(STEP.toNanos());
      hook.boltExecute(
          new BoltExecuteInfo(tuple, task, Duration.ofNanos(System.nanoTime() - began)));
    }
  }

  /** These two have the fields by which the probe finds the loop. */
  record Collector(WakeableLooper runnableToGatherMetrics) {}

  record Context(Collector metricsCollector) {}

  private <T> T answering(Class<T> type, Map<String, Object> answers) {
    InvocationHandler handler = (proxy, method, args) -> answers.get(method.getName());
    return type.cast(
        Proxy.newProxyInstance(getClass().getClassLoader(), new Class<?>[] {type}, handler));
  }
}
