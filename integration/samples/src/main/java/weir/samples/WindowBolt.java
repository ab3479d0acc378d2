package weir.samples;

import java.util.Map;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseWindowedBolt;
import org.apache.storm.tuple.Values;
import org.apache.storm.windowing.TupleWindow;

/** Emits the size of each tumbling window. */
final class WindowBolt extends BaseWindowedBolt {
  private static final long serialVersionUID = 1;

  private final Stage stage;
  private transient OutputCollector collector;
  private transient Stopwatch stopwatch;

  WindowBolt(Stage stage) {
    this.stage = stage;
    withTumblingWindow(Duration.of(Math.toIntExact(stage.costNanos() / 1_000_000)));
  }

  @Override
  public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector out) {
    collector = out;
    stopwatch = new Stopwatch(conf, context);
  }

  @Override
  public void execute(TupleWindow window) {
    long started = stopwatch.start();
    if (!stage.last()) {
      collector.emit(new Values((long) window.get().size()));
    }
    stopwatch.stop(started, window.getNew().size());
  }

  @Override
  public void declareOutputFields(OutputFieldsDeclarer declarer) {
    stage.declare(declarer);
  }
}
