package weir.samples;

import java.util.Map;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.base.BaseRichBolt;
import org.apache.storm.tuple.Tuple;

/** A bolt that keeps a stopwatch on the whole of execute(), emits and acks included. */
abstract class TimedBolt extends BaseRichBolt {
  private static final long serialVersionUID = 1;

  private transient OutputCollector collector;
  private transient Stopwatch stopwatch;

  abstract void open(Map<String, Object> conf, TopologyContext context);

  abstract void process(Tuple tuple, OutputCollector out);

  @Override
  public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector out) {
    collector = out;
    stopwatch = new Stopwatch(conf, context);
    open(conf, context);
  }

  @Override
  public void execute(Tuple tuple) {
    long started = stopwatch.start();
    process(tuple, collector);
    stopwatch.stop(started, tuple);
  }
}
