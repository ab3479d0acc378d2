package weir.storm;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.storm.hooks.info.EmitInfo;
import weir.probe.StreamSample;
import weir.probe.WorkerMeter;

/**
 * Samples one task's tuples. It works on the emitting thread, as Storm's own serializer does:
 * afterwards the values belong to their receiver, which may change them.
 */
final class SerializationCheck {
  private final WorkerMeter worker;
  private final String component;
  private final RoundTrip roundTrip;
  private final Map<String, StreamSample> samples = new ConcurrentHashMap<>();

  SerializationCheck(WorkerMeter worker, String component, RoundTrip roundTrip) {
    this.worker = worker;
    this.component = component;
    this.roundTrip = roundTrip;
  }

  /** Passes over Storm's own streams, and tuples that nobody receives. */
  void offer(EmitInfo emit) {
    if (emit.stream.startsWith("__") || emit.outTasks.isEmpty()) {
      return;
    }
    StreamSample sample = samples.get(emit.stream);
    if (sample == null) {
      sample = worker.sampleOf(component, emit.stream);
      samples.put(emit.stream, sample);
    }
    if (sample.isDue()) {
      roundTrip.attempt(emit.values, sample);
    }
  }
}
