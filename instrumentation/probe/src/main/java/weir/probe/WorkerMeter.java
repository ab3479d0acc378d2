package weir.probe;

import java.io.IOException;
import java.nio.file.Paths;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;

/** The totals of one worker, and the thread that reports them. */
public final class WorkerMeter {
  private static final long REPORT_MILLIS = 1000;

  /** How soon after a report its answer is looked for. */
  private static final long ANSWER_MILLIS = 50;

  /** How often commands are looked for between reports, and how often a drain is reported. */
  private static final long LISTEN_MILLIS = 100;

  /** How often a barrier is reported. A move takes several reports, and the spouts wait. */
  private static final long BARRIER_MILLIS = 40;

  private final String topology;
  private final int port;
  private final long pid = Host.pid();
  private final long started = System.nanoTime();
  private final Set<ExecutorMeter> executors = new CopyOnWriteArraySet<>();
  private final FlowLimits flowLimits = new FlowLimits(executors);
  private final Drain drain = new Drain(executors, Proto.Report.DRAIN);
  private final Drain barrier = new Drain(executors, Proto.Report.BARRIER);
  private final LongAdder deserializing = new LongAdder();
  private final Heap heap = new Heap();
  private final CpuLimit cpuLimit =
      new CpuLimit(Paths.get("/proc", "self"), System.getProperty("worker.id"));
  private final Map<List<String>, StreamSample> samples = new ConcurrentHashMap<>();
  private volatile boolean checksSerialization;
  private volatile boolean seesNetwork;
  private volatile Runnable exit;
  private volatile WakeSupport wakeSupport;
  private volatile SpoutControl spoutControl;
  private volatile boolean hasSpares;
  private volatile Peers peers;
  private volatile long revision = -1;
  private volatile Collection<Long> helpers = Collections.emptyList();
  private Thread reporter;

  /** Creates the meter of a topology's worker on a port. */
  public WorkerMeter(String topology, int port) {
    this.topology = topology;
    this.port = port;
  }

  /** Adds an executor that has at least one task, unless it is there already. */
  public void add(ExecutorMeter executor) {
    executors.add(executor);
  }

  /** Adds time that a network thread spent deserializing. */
  public void deserialized(long nanos) {
    deserializing.add(nanos);
  }

  /** Declares that all deserializing will be reported. */
  public void seesNetwork() {
    seesNetwork = true;
  }

  /** Declares that each stream that carries tuples will be sampled. */
  public void checksSerialization() {
    checksSerialization = true;
  }

  /** Returns the sample of a stream that has carried a tuple. Any thread may ask. */
  public StreamSample sampleOf(String component, String stream) {
    return samples.computeIfAbsent(
        Arrays.asList(component, stream), key -> new StreamSample(component, stream));
  }

  /** Lets the sidecar have the worker end itself, in this way. */
  public void mayExit(Runnable how) {
    exit = how;
  }

  /** Reports which override of the topology's settings the worker was started with. */
  public void hasRevision(long number) {
    revision = number;
  }

  /** Lets executors be woken, in this way. */
  public void wakeBy(WakeSupport how) {
    wakeSupport = how;
  }

  /** Lets spouts be held back, in this way. */
  public void limitBy(SpoutControl how) {
    spoutControl = how;
  }

  /** Has bolts park while they are idle, and reports twice as often, as widths follow the load. */
  public void hasSpares() {
    hasSpares = true;
  }

  /** Passes widths and requests to retire on to these, and reports on them. */
  public void exchangesWith(Peers others) {
    peers = others;
    flowLimits.delegateTo(others.routes);
  }

  String topology() {
    return topology;
  }

  Collection<ExecutorMeter> executors() {
    return executors;
  }

  /** Returns those of the stages that have a width. Any thread may ask, and none may change it. */
  public ActiveTasks[] activeTasks() {
    return flowLimits.activeTasks();
  }

  /** Returns the worker's part in a drain. */
  public Drain drain() {
    return drain;
  }

  /** Returns its part in the barrier behind which keys move. */
  public Drain barrier() {
    return barrier;
  }

  /** Tells whether any executor's thread has started. */
  public boolean hasStarted() {
    return executors.stream().anyMatch(ExecutorMeter::isRunning);
  }

  /** Starts reporting to the sidecar's socket, unless that was done. Changes go to the log. */
  public synchronized void start(String socket, Consumer<String> log) {
    if (reporter == null) {
      reporter = daemon("weir-reporter", () -> reportUntilStopped(socket, log));
      reporter.start();
    }
  }

  /** Stops reporting for good. */
  public synchronized void stop() {
    if (reporter == null) {
      reporter = daemon("weir-reporter", () -> {});
    }
    reporter.interrupt();
  }

  private void reportUntilStopped(String socket, Consumer<String> log) {
    try (SidecarLink link = SidecarLink.to(socket)) {
      String logged = "";
      ControlLease lease = new ControlLease(executors, threads -> Demotion.of(threads, log));
      while (true) {
        // Also while no sidecar listens, or every tuple would be timed and lost ones pile up.
        executors.forEach(ExecutorMeter::prune);
        samples.values().forEach(sample -> sample.renew(System.nanoTime()));
        heap.watch(executors.stream().allMatch(ExecutorMeter::isRunning), System.nanoTime());
        String state = "reporting to " + socket;
        long pause = hasSpares ? REPORT_MILLIS / 2 : REPORT_MILLIS;
        try {
          boolean mustExit = link.offer(this::report);
          if (barrier.isRequested(System.nanoTime())) {
            pause = BARRIER_MILLIS;
          } else if (!mustExit && (hasSpares || lease.inForce(System.nanoTime()) != null)) {
            Thread.sleep(ANSWER_MILLIS);
            pause -= ANSWER_MILLIS;
            mustExit = link.listen();
          }
          obey(mustExit, link, log);
        } catch (IOException failure) {
          state = "no sidecar at " + socket + "; will keep trying";
        }
        lease.update(link.commands().steering(), wakeSupport, System.nanoTime());
        helpers = lease.helpers();
        flowLimits.apply(lease.inForce(System.nanoTime()), spoutControl);
        if (hasSpares && wakeSupport != null) {
          executors.forEach(executor -> executor.controls().useIdleSignal(wakeSupport));
        }
        if (!state.equals(logged)) {
          log.accept(state);
          logged = state;
        }
        listenFor(pause, link, log);
      }
    } catch (InterruptedException stopped) {
      Thread.currentThread().interrupt();
    } catch (ReflectiveOperationException | IOException | RuntimeException | LinkageError failure) {
      log.accept("off: " + failure);
    } finally {
      ControlLease.expire(executors);
      flowLimits.apply(null, spoutControl);
    }
  }

  /** Waits for the next report, which a drain or a barrier brings forward. */
  private void listenFor(long millis, SidecarLink link, Consumer<String> log)
      throws InterruptedException {
    for (long left = millis; left > 0; left -= LISTEN_MILLIS) {
      Thread.sleep(Math.min(left, LISTEN_MILLIS));
      try {
        obey(link.listen(), link, log);
      } catch (IOException lost) {
        // The next report connects again.
        continue;
      }
      if (drain.isRequested(System.nanoTime()) || barrier.isRequested(System.nanoTime())) {
        return;
      }
    }
  }

  private void obey(boolean mustExit, SidecarLink link, Consumer<String> log) {
    if (mustExit && exit != null) {
      log.accept("the sidecar asks this worker to exit, so that it is started afresh");
      exit.run();
    }
    drain.update(link.commands().drainRequest(), System.nanoTime());
    DrainRequest move = link.commands().barrierRequest();
    barrier.update(move, System.nanoTime());
    if (peers != null && move != null && barrier.isRequested(System.nanoTime())) {
      peers.keys.merge(move.keyTables, true);
    }
    if (peers != null && peers.retirement != null) {
      peers.retirement.update(link.commands().retireRequest(), System.nanoTime());
    }
  }

  Message report() {
    Message report =
        new Message()
            .text(Proto.Report.TOPOLOGY, topology)
            .number(Proto.Report.PORT, port)
            .ifKnown(Proto.Report.PID, pid);
    report
        .number(Proto.Report.CLOCK, System.nanoTime() - started)
        .ifKnown(Proto.Report.CPU, Host.processCpu());
    report.number(Proto.Report.CORES, Runtime.getRuntime().availableProcessors());
    report.ifKnown(Proto.Report.DESERIALIZING, seesNetwork ? deserializing.sum() : -1);
    report
        .ifKnown(Proto.Report.MAY_EXIT, exit == null ? -1 : 1)
        .ifKnown(Proto.Report.REVISION, revision);
    report
        .child(Proto.Report.HEAP, heap.report(System.nanoTime()))
        .ifKnown(Proto.Report.CHECKS_SERIALIZATION, checksSerialization ? 1 : -1);
    samples.values().forEach(sample -> report.child(Proto.Report.SERIALIZATION, sample.report()));
    report.child(Proto.Report.CPU_LIMIT, cpuLimit.report());
    report.ifKnown(Proto.Report.MAY_DRAIN, drain.isSupported() ? 1 : -1);
    drain.report(report, System.nanoTime());
    barrier.report(report, System.nanoTime());
    report.ifKnown(Proto.Report.HAS_SPARES, hasSpares ? 1 : -1);
    if (peers != null) {
      peers.report(report, System.nanoTime());
    }
    helpers.forEach(thread -> report.number(Proto.Report.HELPER_THREADS, thread));
    executors.forEach(executor -> report.child(Proto.Report.EXECUTORS, executor.report()));
    return report;
  }

  /** Returns a thread, not yet started, whose failure cannot end the worker. */
  public static Thread daemon(String name, Runnable work) {
    Thread thread = new Thread(work, name);
    thread.setDaemon(true);
    // Storm's default handler would halt the worker.
    thread.setUncaughtExceptionHandler(
        (dead, failure) -> System.err.println(name + " ended: " + failure));
    return thread;
  }
}
