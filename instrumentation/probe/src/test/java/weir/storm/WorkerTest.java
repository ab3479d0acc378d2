package weir.storm;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static weir.storm.FakeWorker.ACKER;
import static weir.storm.FakeWorker.BOLT;
import static weir.storm.FakeWorker.SPOUT;
import static weir.storm.FakeWorker.SYSTEM;

import com.codahale.metrics.Gauge;
import com.codahale.metrics.SharedMetricRegistries;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.storm.Config;
import org.apache.storm.Constants;
import org.apache.storm.hooks.info.BoltExecuteInfo;
import org.apache.storm.hooks.info.EmitInfo;
import org.apache.storm.hooks.info.SpoutAckInfo;
import org.apache.storm.hooks.info.SpoutFailInfo;
import org.apache.storm.messaging.TaskMessage;
import org.apache.storm.policy.IWaitStrategy;
import org.apache.storm.serialization.KryoTupleSerializer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import weir.probe.Decoded;
import weir.probe.Wait;
import weir.storm.FakeWorker.Executor;

/** The hook, the wait strategies and the receiver, as a worker drives them. */
@Timeout(60)
class WorkerTest {
  private static final SpoutAckInfo ACK = new SpoutAckInfo("id", SPOUT, null);

  private FakeWorker worker;

  /** A topology's own strategy. */
  public static final class OwnStrategy implements IWaitStrategy {
    @Override
    public void prepare(Map<String, Object> conf, WaitSituation situation) {}

    @Override
    public int idle(int counter) throws InterruptedException {
      if (counter < 0) {
        throw new InterruptedException();
      }
      return counter + 10;
    }
  }

  @BeforeEach
  void start(@TempDir Path folder) {
    worker = new FakeWorker(folder);
  }

  @AfterEach
  void stop() {
    worker.probe.stop();
  }

  private static EmitInfo emit(String stream, Object value, int to) {
    return new EmitInfo(List.of(value), stream, 0, List.of(to));
  }

  private void register(int task, String name, Gauge<?> gauge) {
    SharedMetricRegistries.getOrCreate(Constants.WORKER_METRICS_REGISTRY)
        .register(
            "storm.worker.words-1.host.words." + task + "." + worker.port + "-" + name, gauge);
  }

  @Test
  void countsPerStreamAndTaskWithoutTicks() throws Exception {
    Executor bolt = worker.executor(BOLT, BOLT + 1);
    BoltExecuteInfo word = new BoltExecuteInfo(worker.tuple(SPOUT, "default", "a"), BOLT, null);
    bolt.hook().boltExecute(word);
    bolt.hook().boltExecute(word);
    bolt.hooks().get(1).boltExecute(word);
    bolt.hook().boltExecute(new BoltExecuteInfo(worker.tuple(SYSTEM, "__tick", 1), BOLT, null));
    bolt.hook().emit(emit("default", "a", 9));
    CompletableFuture.runAsync(() -> bolt.hook().emit(emit("default", "b", 9))).get();

    Decoded report = worker.report(0);
    assertEquals(Map.of("words/default", 3L), report.counts(Decoded.TUPLES_IN));
    assertEquals(List.of(2L, 1L), report.numbers(Decoded.TASK_IN));
    assertEquals(Map.of("/default", 2L), report.counts(Decoded.TUPLES_OUT));
    assertEquals(List.of(1L), report.numbers(Decoded.FOREIGN_EMITS));
  }

  @Test
  void withoutTheStrategiesWaitingIsUnknown() throws Exception {
    worker
        .hook(BOLT, new HashMap<>())
        .boltExecute(new BoltExecuteInfo(worker.tuple(SPOUT, "default", "a"), BOLT, null));
    assertEquals(List.of(1L), worker.report(0).numbers(Decoded.TASK_IN));
    assertEquals(List.of(), worker.report(0).children(Decoded.WAITS));
  }

  @Test
  void thePendingLimitIsToldApartFromIdlingAndBackpressure() throws Exception {
    worker.conf.put(Config.TOPOLOGY_MAX_SPOUT_PENDING, 1);
    Executor spout = worker.executor(SPOUT, SPOUT + 1);
    spout.hook().emit(emit("__ack_init", 1L, ACKER));
    spout.input().idle(1);
    long idle = worker.report(0).waited(Wait.INPUT);
    assertTrue(idle > 0);
    assertEquals(0, worker.report(0).waited(Wait.PENDING_LIMIT));

    spout.hook().emit(emit("__ack_init", 2L, ACKER));
    spout.input().idle(1);
    long atLimit = worker.report(0).waited(Wait.PENDING_LIMIT);
    assertTrue(atLimit > 0);
    assertEquals(0, worker.report(0).waited(Wait.BACKPRESSURE));
    spout.backpressure().idle(1);
    assertTrue(worker.report(0).waited(Wait.BACKPRESSURE) > 0);
    assertEquals(idle, worker.report(0).waited(Wait.INPUT));

    spout.hook().spoutFail(new SpoutFailInfo("id", SPOUT, null));
    spout.input().idle(1);
    assertEquals(atLimit, worker.report(0).waited(Wait.PENDING_LIMIT));
    assertEquals(List.of(1L), worker.report(0).numbers(Decoded.FAILED));
  }

  @Test
  void theTopologysStrategyStillDoesTheWaiting() throws Exception {
    worker.conf.put(
        Settings.delegateOf(Config.TOPOLOGY_BOLT_WAIT_STRATEGY), OwnStrategy.class.getName());
    Executor bolt = worker.executor(BOLT);
    assertEquals(13, bolt.input().idle(3));
    assertThrows(InterruptedException.class, () -> bolt.input().idle(-1));
    long closed = worker.report(0).waited(Wait.INPUT);
    assertEquals(closed, worker.report(0).waited(Wait.INPUT));
  }

  @Test
  void aLocalAckersVerdictStopsTheClock() throws Exception {
    Executor spout = worker.executor(SPOUT);
    Executor acker = worker.executor(ACKER);
    spout.input().idle(0);
    spout.hook().emit(emit("__ack_init", 7L, ACKER));
    acker.hook().emit(emit("__ack_reset_timeout", 7L, SPOUT));
    acker.hook().emit(emit("__ack_ack", 7L, SPOUT));
    spout.hook().spoutAck(ACK);
    assertEquals(1, worker.report(0).timedTuples());
    assertEquals(List.of(1L), worker.report(0).numbers(Decoded.ACKED));
  }

  @Test
  void aRemoteAckersVerdictStopsTheClock() throws Exception {
    List<TaskMessage> delivered = new ArrayList<>();
    TimedReceiver receiver = new TimedReceiver(worker.conf, worker.probe, delivered::addAll);
    Executor spout = worker.executor(SPOUT);
    spout.input().idle(0);
    spout.hook().emit(emit("__ack_init", 7L, ACKER));
    spout.hook().emit(emit("__ack_init", 8L, ACKER));
    KryoTupleSerializer kryo = new KryoTupleSerializer(worker.conf, worker.systemContext());
    List<TaskMessage> batch =
        List.of(
            new TaskMessage(BOLT, new byte[] {-1}), // Not for a spout, so never looked into.
            new TaskMessage(SPOUT, kryo.serialize(worker.tuple(ACKER, "__ack_fail", 8L, 0L))),
            new TaskMessage(SPOUT, kryo.serialize(worker.tuple(ACKER, "__ack_ack", 7L, 0L))));
    receiver.recv(batch);
    spout.hook().spoutAck(ACK);

    assertEquals(batch, delivered);
    assertEquals(1, worker.report(0).timedTuples());
    assertFalse(worker.probe.spoutTimers.get(SPOUT).isTiming());
  }

  @Test
  void anUnreadableVerdictTurnsTheProbeOffAndIsStillDelivered() {
    List<TaskMessage> delivered = new ArrayList<>();
    worker.executor(SPOUT).hook().emit(emit("__ack_init", 7L, ACKER));
    new TimedReceiver(worker.conf, worker.probe, delivered::addAll)
        .recv(List.of(new TaskMessage(SPOUT, new byte[] {-1})));
    assertEquals(1, delivered.size());
    assertFalse(worker.probe.isOn());
  }

  @Test
  void aFaultInTheHookTurnsTheProbeOff() throws Exception {
    Executor spout = worker.executor(SPOUT);
    spout.input().idle(0);
    spout.hook().emit(emit("__ack_init", "not a root id", ACKER));
    assertFalse(worker.probe.isOn());
    spout.hook().spoutAck(ACK);
    assertEquals(List.of(0L), worker.report(0).numbers(Decoded.ACKED));
  }

  @Test
  void aHookThatCannotStartDoesNothing() {
    CountingHook withoutContext = new CountingHook();
    withoutContext.prepare(worker.conf, null);
    assertTrue(worker.probe.isOn());
    CountingHook halfBuilt = worker.hook(BOLT, null);
    assertFalse(worker.probe.isOn());
    for (CountingHook hook : List.of(withoutContext, halfBuilt)) {
      hook.boltExecute(null);
      hook.emit(null);
      hook.spoutAck(null);
      hook.spoutFail(null);
      hook.cleanup();
    }
  }

  @Test
  void backlogsAreSummedOverTasksAndTheQueueIsNot() throws Exception {
    for (int task : new int[] {SPOUT, SPOUT + 1}) {
      register(task, "receive-queue-population", () -> 5);
      register(task, "receive-queue-overflow", () -> 1);
    }
    worker.executor(SPOUT, SPOUT + 1).input().idle(0);
    register(SPOUT, "backlog", () -> 100);
    assertEquals(List.of(6L), worker.report(0).numbers(Decoded.QUEUE));
    assertEquals(List.of(), worker.report(0).numbers(Decoded.BACKLOG));

    register(SPOUT + 1, "backlog", () -> 20.0);
    List<Long> backlog = List.of();
    while (backlog.isEmpty() && !Thread.interrupted()) {
      backlog = worker.report(0).numbers(Decoded.BACKLOG);
    }
    assertEquals(List.of(120L), backlog);
  }
}
