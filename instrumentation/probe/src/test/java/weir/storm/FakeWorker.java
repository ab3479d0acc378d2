package weir.storm;

import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.storm.daemon.StormCommon;
import org.apache.storm.generated.InvalidTopologyException;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.policy.IWaitStrategy.WaitSituation;
import org.apache.storm.task.GeneralTopologyContext;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.testing.TestWordCounter;
import org.apache.storm.testing.TestWordSpout;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.TupleImpl;
import org.apache.storm.utils.Utils;
import weir.probe.Decoded;

/** Builds executors in the order that Storm does. The test's thread plays all of theirs. */
final class FakeWorker {
  static final int ACKER = 1;
  static final int BOLT = 2;
  static final int SPOUT = 4;
  static final int SYSTEM = -1;

  private static final Map<Integer, String> TASKS =
      Map.of(-1, "__system", 1, "__acker", 2, "count", 3, "count", 4, "words", 5, "words");
  private static final AtomicInteger PORTS = new AtomicInteger(6700);

  final Map<String, Object> conf = new HashMap<>(Utils.readDefaultConfig());
  final int port = PORTS.incrementAndGet();
  final WorkerProbe probe = WorkerProbe.of("words-1", port);
  private final StormTopology topology;

  record Executor(TimedWait input, TimedWait backpressure, List<CountingHook> hooks) {
    CountingHook hook() {
      return hooks.get(0);
    }
  }

  FakeWorker(Path folder) {
    conf.put(Settings.SOCKET, folder.resolve("absent").toString());
    conf.put("storm.cluster.mode", "distributed");
    TopologyBuilder builder = new TopologyBuilder();
    builder.setSpout("words", new TestWordSpout());
    builder.setBolt("count", new TestWordCounter()).shuffleGrouping("words");
    topology = builder.createTopology();
  }

  Executor executor(Integer... tasks) {
    TimedWait input = new TimedWait();
    input.prepare(conf, tasks[0] == SPOUT ? WaitSituation.SPOUT_WAIT : WaitSituation.BOLT_WAIT);
    TimedWait backpressure = new TimedWait();
    backpressure.prepare(conf, WaitSituation.BACK_PRESSURE_WAIT);
    Map<String, Object> shared = new HashMap<>();
    return new Executor(
        input, backpressure, List.of(tasks).stream().map(task -> hook(task, shared)).toList());
  }

  CountingHook hook(int task, Map<String, Object> executorData) {
    CountingHook hook = new CountingHook();
    hook.prepare(
        conf,
        new TopologyContext(
            topology,
            conf,
            TASKS,
            null,
            null,
            null,
            "words-1",
            null,
            null,
            task,
            port,
            null,
            null,
            null,
            executorData,
            null,
            null,
            null));
    return hook;
  }

  GeneralTopologyContext systemContext() throws InvalidTopologyException {
    return new GeneralTopologyContext(
        StormCommon.systemTopology(conf, topology), conf, TASKS, null, null, "words-1");
  }

  Tuple tuple(int from, String stream, Object... values) throws InvalidTopologyException {
    return new TupleImpl(systemContext(), List.of(values), TASKS.get(from), from, stream);
  }

  Decoded report(int executor) {
    return Decoded.executor(probe.meter, executor);
  }
}
