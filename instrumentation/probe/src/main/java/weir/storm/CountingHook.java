package weir.storm;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.storm.Config;
import org.apache.storm.Constants;
import org.apache.storm.daemon.Acker;
import org.apache.storm.hooks.BaseTaskHook;
import org.apache.storm.hooks.info.BoltAckInfo;
import org.apache.storm.hooks.info.BoltExecuteInfo;
import org.apache.storm.hooks.info.BoltFailInfo;
import org.apache.storm.hooks.info.EmitInfo;
import org.apache.storm.hooks.info.SpoutAckInfo;
import org.apache.storm.hooks.info.SpoutFailInfo;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.utils.ObjectReader;
import org.slf4j.LoggerFactory;
import weir.probe.ActiveTasks;
import weir.probe.Counter;
import weir.probe.ExecutorMeter;
import weir.probe.RealtimeState;
import weir.probe.Retirement;
import weir.probe.TokenBucket;

/**
 * Counts one task's tuples, and keeps them from parked executors. An exception here would kill the
 * worker, so none gets out.
 */
public final class CountingHook extends BaseTaskHook {
  private static final String EXECUTOR_DATA = ExecutorProbe.class.getName();

  /** Storm fails a tuple within two timeouts, unless a bolt keeps it alive. */
  private static final int TIMEOUTS_BEFORE_GIVING_UP = 4;

  private WorkerProbe worker;
  private ExecutorMeter meter;
  private Counter input;
  private SerializationCheck serialization;
  private SpoutGate gate;
  private ElasticWorker elastic;

  /** It is null unless the topology may have extra workers. */
  private KeyedOutputs keyed;

  /** It is null but in an extra worker. */
  private Retirement retirement;

  private boolean isSpout;
  private boolean isAcker;

  @Override
  public void prepare(Map<String, Object> conf, TopologyContext context) {
    try {
      if (context.getThisTaskId() != Constants.SYSTEM_TASK_ID) {
        worker = WorkerProbe.of(context.getStormId(), context.getThisWorkerPort());
        elastic = worker.elastic(conf, context);
        if (elastic != null) {
          retirement = elastic.peers.retirement;
          keyed =
              new KeyedOutputs(context, context.getThisComponentId(), elastic.peers.keys.routers());
        }
        join(conf, context);
      }
    } catch (RuntimeException | LinkageError failure) {
      if (worker == null) {
        LoggerFactory.getLogger(CountingHook.class).warn("Weir's probe cannot start", failure);
      } else {
        worker.turnOff(failure);
      }
    }
  }

  private void join(Map<String, Object> conf, TopologyContext context) {
    int task = context.getThisTaskId();
    isSpout = context.getRawTopology().get_spouts().containsKey(context.getThisComponentId());
    isAcker = Acker.ACKER_COMPONENT_ID.equals(context.getThisComponentId());

    ExecutorProbe executor = (ExecutorProbe) context.getExecutorData(EXECUTOR_DATA);
    if (executor == null) {
      executor = ExecutorProbe.forFirstHook();
      context.setExecutorData(EXECUTOR_DATA, executor);
      worker.gauges(conf, context.getThisWorkerPort()).attach(executor, task, isSpout);
    }
    executor.tasks.add(task);
    meter = executor.meter;
    input = meter.addTask(task);
    serialization = worker.serializationCheck(conf, context.getThisComponentId());
    if (isSpout) {
      long timeout = ObjectReader.getInt(conf.get(Config.TOPOLOGY_MESSAGE_TIMEOUT_SECS), 30);
      long giveUp = TimeUnit.SECONDS.toNanos(timeout * TIMEOUTS_BEFORE_GIVING_UP);
      worker.spoutTimers.put(task, meter.timeTuples(giveUp));
      gate = executor.gate;
      worker.gates.add(context.getThisComponentId(), gate);
    }
    worker.context = context;
    worker.meter.add(meter);
    worker.start(conf, context.getThisWorkerPort());
  }

  private boolean isOn() {
    return worker != null && worker.isOn();
  }

  @Override
  public void boltExecute(BoltExecuteInfo info) {
    try {
      if (isOn()) {
        meter.claim();
        String source = info.tuple.getSourceComponent();
        boolean isInput = !Constants.SYSTEM_COMPONENT_ID.equals(source);
        if (isInput) {
          meter.executed(input, source, info.tuple.getSourceStreamId());
          if (retirement != null) {
            retirement.executed(!elastic.holds(info.tuple.getSourceTask()));
          }
        } else {
          meter.worked();
          if (Constants.SYSTEM_TICK_STREAM_ID.equals(info.tuple.getSourceStreamId())) {
            meter.ticked();
          }
        }
        RealtimeState realtime = meter.controls().realtimeStateIfAny();
        if (realtime != null) {
          realtime.executed(isInput);
        }
      }
    } catch (RuntimeException | LinkageError failure) {
      worker.turnOff(failure);
    }
  }

  @Override
  public void boltAck(BoltAckInfo info) {
    answered(info.tuple);
  }

  @Override
  public void boltFail(BoltFailInfo info) {
    answered(info.tuple);
  }

  private void answered(Tuple input) {
    if (retirement != null && !Constants.SYSTEM_COMPONENT_ID.equals(input.getSourceComponent())) {
      retirement.answered();
    }
  }

  @Override
  public void emit(EmitInfo info) {
    try {
      // Even with the probe off, as Storm drops a tuple for a task that has no place.
      if (elastic != null && info.outTasks instanceof ArrayList) {
        elastic.peers.routes.redirect((ArrayList<Integer>) info.outTasks);
        keyed.redirect(info.stream, info.values, (ArrayList<Integer>) info.outTasks);
      }
      if (!isOn()) {
        return;
      }
      // An emit may come from any thread, and a saturated spout shows itself in no other way.
      if (!meter.isRunning() && Thread.currentThread().getName().contains("-executor[")) {
        meter.claim();
      }
      meter.emitted(info.stream);
      serialization.offer(info);
      restrain(info);
      RealtimeState realtime = isSpout ? meter.controls().realtimeStateIfAny() : null;
      if (realtime != null && !info.stream.startsWith("__") && ExecutorMeter.current() == meter) {
        realtime.emitting(info.taskId, info.stream);
      }
      if (isSpout && Acker.ACKER_INIT_STREAM_ID.equals(info.stream)) {
        meter.rootEmitted((Long) info.values.get(0));
        gate.emitted();
      } else if (isAcker && info.stream.startsWith("__ack_")) {
        Integer spoutTask = info.outTasks.iterator().next();
        if (spoutTask != null) {
          worker.ackerSent(spoutTask, info.stream, info.values.get(0));
        }
      }
    } catch (RuntimeException | LinkageError failure) {
      worker.turnOff(failure);
    }
  }

  private void restrain(EmitInfo info) {
    // Storm sends to the very list that it shows its hooks. A direct emit's is no ArrayList.
    Collection<Integer> receivers = info.outTasks;
    if (receivers instanceof ArrayList) {
      for (ActiveTasks stage : worker.meter.activeTasks()) {
        stage.redirect((ArrayList<Integer>) receivers);
      }
    }
    TokenBucket tokenBucket = meter.controls().tokenBucket();
    if (tokenBucket != null && !info.stream.startsWith("__")) {
      tokenBucket.emitted();
    }
  }

  @Override
  public void spoutAck(SpoutAckInfo info) {
    try {
      if (isOn()) {
        meter.acked();
      }
    } catch (RuntimeException | LinkageError failure) {
      worker.turnOff(failure);
    }
  }

  @Override
  public void spoutFail(SpoutFailInfo info) {
    if (isOn()) {
      meter.failed();
    }
  }

  @Override
  public void cleanup() {
    if (worker != null) {
      worker.stop();
    }
  }
}
