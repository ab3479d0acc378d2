package weir.storm;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.apache.storm.daemon.Acker;
import org.apache.storm.daemon.StormCommon;
import org.apache.storm.generated.InvalidTopologyException;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.messaging.IConnectionCallback;
import org.apache.storm.messaging.TaskMessage;
import org.apache.storm.metric.api.IMetric;
import org.apache.storm.serialization.KryoTupleDeserializer;
import org.apache.storm.task.GeneralTopologyContext;
import org.apache.storm.tuple.Tuple;
import org.slf4j.LoggerFactory;
import weir.probe.LatencyTimer;

/**
 * Times deserialization, and spots verdicts from ackers in other workers. It is a metric because
 * Storm looks for the sizes of received messages in its callback.
 */
final class TimedReceiver implements IConnectionCallback, IMetric {
  final StormWakeSupport wakeSupport;

  private final WorkerProbe worker;
  private final IConnectionCallback delegate;
  private final ThreadLocal<KryoTupleDeserializer> deserializer;

  TimedReceiver(Map<String, Object> conf, WorkerProbe worker, IConnectionCallback delegate) {
    this.worker = worker;
    this.delegate = delegate;
    deserializer = ThreadLocal.withInitial(() -> deserializerOfVerdicts(conf, worker.context));
    wakeSupport = new StormWakeSupport(delegate);
    worker.wakeSupport = wakeSupport;
    worker.meter.seesNetwork();
    worker.meter.wakeBy(wakeSupport);
    worker.spoutControl = new StormSpoutControl(wakeSupport);
    worker.meter.limitBy(worker.spoutControl);
  }

  /** A hook's context holds the topology as submitted, which lacks the ackers' streams. */
  private static KryoTupleDeserializer deserializerOfVerdicts(
      Map<String, Object> conf, GeneralTopologyContext context) {
    try {
      StormTopology withAckers = StormCommon.systemTopology(conf, context.getRawTopology());
      return new KryoTupleDeserializer(
          conf,
          new GeneralTopologyContext(
              withAckers, conf, context.getTaskToComponent(), null, null, context.getStormId()));
    } catch (InvalidTopologyException failure) {
      throw new IllegalStateException(failure);
    }
  }

  @Override
  public void recv(List<TaskMessage> batch) {
    // Statuses have connections of their own.
    if (!batch.isEmpty() && batch.get(0).task() == StatusLink.STATUS_TASK) {
      takeStatus(batch.get(batch.size() - 1));
      return;
    }
    // First, so that a verdict is known by the time that its spout hears the ack.
    if (worker.isOn() && !worker.spoutTimers.isEmpty()) {
      spotVerdicts(batch);
    }
    long start = System.nanoTime();
    delegate.recv(batch);
    worker.meter.deserialized(System.nanoTime() - start);
    wakeSupport.received();
  }

  private void takeStatus(TaskMessage latest) {
    ElasticWorker elastic = worker.elastic;
    try {
      if (elastic != null) {
        elastic.peers.receive(latest.message());
      }
    } catch (IOException | RuntimeException malformed) {
      LoggerFactory.getLogger(TimedReceiver.class).debug("Weir drops a status", malformed);
    }
  }

  private void spotVerdicts(List<TaskMessage> batch) {
    try {
      for (TaskMessage message : batch) {
        LatencyTimer timer = worker.spoutTimers.get(message.task());
        if (timer != null && timer.isTiming()) {
          Tuple tuple = deserializer.get().deserialize(message.message());
          if (Acker.ACKER_COMPONENT_ID.equals(tuple.getSourceComponent())) {
            worker.ackerSent(message.task(), tuple.getSourceStreamId(), tuple.getValue(0));
          }
        }
      }
    } catch (RuntimeException | LinkageError failure) {
      worker.turnOff(failure);
    }
  }

  @Override
  public Object getValueAndReset() {
    return delegate instanceof IMetric ? ((IMetric) delegate).getValueAndReset() : null;
  }
}
