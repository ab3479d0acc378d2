package weir.samples;

import java.io.Serializable;
import java.util.Map;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;

/** The work of one bolt of a {@link Beat}. */
final class Relay implements Serializable {
  private static final long serialVersionUID = 1;

  private final long workNanos;
  private final boolean last;
  private transient OutputCollector collector;
  private transient Stopwatch stopwatch;
  private transient Slowdown slowdown;
  private transient Burner burner;
  private transient Histogram latency;

  Relay(long workNanos, boolean last) {
    this.workNanos = workNanos;
    this.last = last;
  }

  void open(Map<String, Object> conf, TopologyContext context, OutputCollector out) {
    collector = out;
    stopwatch = new Stopwatch(conf, context);
    slowdown = Slowdown.of(conf);
    burner = new Burner();
    Histogram own = new Histogram();
    latency = own;
    Recorder.register(conf, report -> own.addTo(report.latency));
  }

  void process(Tuple tuple) {
    long started = stopwatch.start();
    if (workNanos > 0) {
      burner.burn((long) (workNanos * slowdown.factor()));
    }
    if (last) {
      // All workers of one machine share this clock.
      latency.record(System.nanoTime() - tuple.getLong(0));
    } else {
      collector.emit(tuple, new Values(tuple.getValue(0), tuple.getValue(1)));
    }
    collector.ack(tuple);
    stopwatch.stop(started, tuple);
  }
}
