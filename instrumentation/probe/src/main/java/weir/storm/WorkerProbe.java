package weir.storm;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.storm.daemon.Acker;
import org.apache.storm.task.GeneralTopologyContext;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.utils.Utils;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import weir.probe.LatencyTimer;
import weir.probe.WorkerMeter;

/**
 * The state that the hooks and the transport of one worker share, since Storm builds each on its
 * own.
 */
final class WorkerProbe {
  private static final Logger LOG = LoggerFactory.getLogger(WorkerProbe.class);

  /** The one with which a worker ends when it is asked to by a signal. */
  private static final int EXIT_STATUS = 143;

  /** A JVM holds one worker, except under LocalCluster. */
  private static final Map<String, WorkerProbe> WORKERS = new ConcurrentHashMap<>();

  final WorkerMeter meter;
  final Map<Integer, LatencyTimer> spoutTimers = new ConcurrentHashMap<>();
  volatile GeneralTopologyContext context;

  /** It leads to Storm's own state, and is null without Weir's transport. */
  volatile StormWakeSupport wakeSupport;

  /** It is null without Weir's transport too. */
  volatile StormSpoutControl spoutControl;

  /** It is null without Weir's transport too. */
  volatile TimedTransport transport;

  /** It is null unless the topology may have extra workers. */
  volatile ElasticWorker elastic;

  final SpoutGates gates = new SpoutGates(gate -> spoutControl.install(gate));

  private final String key;
  private final AtomicBoolean off = new AtomicBoolean();
  private Gauges gauges;
  private RoundTrip roundTrip;
  private volatile Thread handover;

  private WorkerProbe(String key, WorkerMeter meter) {
    this.key = key;
    this.meter = meter;
  }

  static WorkerProbe of(String topology, int port) {
    return WORKERS.computeIfAbsent(
        topology + ":" + port, key -> new WorkerProbe(key, new WorkerMeter(topology, port)));
  }

  /** Only the thread that builds the executors calls this. */
  Gauges gauges(Map<String, Object> conf, int port) {
    if (gauges == null) {
      gauges = new Gauges(conf, port);
    }
    return gauges;
  }

  /** Only the thread that builds the executors calls this. */
  SerializationCheck serializationCheck(Map<String, Object> conf, String component) {
    if (roundTrip == null) {
      roundTrip = new RoundTrip(conf);
      meter.checksSerialization();
    }
    return new SerializationCheck(meter, component, roundTrip);
  }

  /** Only the thread that builds the executors calls this. It may return null. */
  ElasticWorker elastic(Map<String, Object> conf, TopologyContext own) {
    if (elastic == null && ExtraWorkerTasks.isElastic(conf)) {
      elastic = new ElasticWorker(this, conf, own);
      elastic.start();
    }
    return elastic;
  }

  void start(Map<String, Object> conf, int port) {
    // Only a supervisor sets the property. Any other JVM holds more than this worker.
    if (String.valueOf(port).equals(System.getProperty("worker.port"))
        && Boolean.parseBoolean(Settings.text(conf, Settings.RESTART, "true"))) {
      // Storm's own way out, whose shutdown hook lets spouts commit.
      meter.mayExit(() -> Utils.exitProcess(EXIT_STATUS, "restarted by Weir"));
    }
    if (!Submission.texts(conf.get(Settings.SPARE_STARTED)).isEmpty()) {
      meter.hasSpares();
    }
    Object revision = conf.get(Settings.REVISION);
    if (revision instanceof Number) {
      meter.hasRevision(((Number) revision).longValue());
    }
    meter.start(
        Settings.text(conf, Settings.SOCKET, Settings.DEFAULT_SOCKET),
        state -> LOG.info("Weir's probe: {}", state));
    watchRebalances(conf);
  }

  private void watchRebalances(Map<String, Object> conf) {
    if (handover == null && wakeSupport != null) {
      handover =
          WorkerMeter.daemon("weir-handover", () -> Handover.watch(() -> awaitExecutors(conf)));
      handover.start();
    }
  }

  /** Returns null until the executors run. Storm starts none until it has built them all. */
  private Handover awaitExecutors(Map<String, Object> conf) throws ReflectiveOperationException {
    if (!meter.hasStarted()) {
      RunningWorker.startIfConnected(wakeSupport.worker());
      return null;
    }
    return new Handover(
        new RunningWorker(wakeSupport.worker()), gates, meter.drain(), meter.barrier(), conf);
  }

  /** The worker is ending, so spouts that are closed stay so. */
  void stop() {
    if (handover != null) {
      handover.interrupt();
    }
    if (elastic != null) {
      elastic.stop();
    }
    meter.stop();
    WORKERS.remove(key, this);
  }

  boolean isOn() {
    return !off.get();
  }

  /** Ends all measuring: totals with a hole in them would mislead, and the worker must go on. */
  void turnOff(Throwable cause) {
    if (off.compareAndSet(false, true)) {
      meter.stop();
      LOG.warn("Weir's probe turned itself off; the worker is unaffected", cause);
    }
  }

  /** Passes an acker's message for a spout to that spout's timer, if it is in this worker. */
  void ackerSent(int spoutTask, String stream, Object root) {
    LatencyTimer timer = spoutTimers.get(spoutTask);
    if (timer != null && !Acker.ACKER_RESET_TIMEOUT_STREAM_ID.equals(stream)) {
      timer.verdict((Long) root, Acker.ACKER_ACK_STREAM_ID.equals(stream));
    }
  }
}
