package weir.samples;

import java.math.BigDecimal;
import java.util.Collections;
import java.util.Map;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.ShellBolt;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.IRichBolt;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.tuple.Tuple;

/** Passes each tuple through a shell script, which does the waiting. */
final class ScriptBolt extends ShellBolt implements IRichBolt {
  private static final long serialVersionUID = 1;

  private final Stage stage;
  private transient Stopwatch stopwatch;

  ScriptBolt(Stage stage) {
    super(
        "sh",
        "relay.sh",
        BigDecimal.valueOf(stage.costNanos(), 9).stripTrailingZeros().toPlainString(),
        stage.last() ? "sink" : "forward");
    this.stage = stage;
  }

  @Override
  public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector out) {
    stopwatch = new Stopwatch(conf, context);
    super.prepare(conf, context, out);
  }

  @Override
  public void execute(Tuple tuple) {
    long started = stopwatch.start();
    super.execute(tuple);
    stopwatch.stop(started, tuple);
  }

  @Override
  public Map<String, Object> getComponentConfiguration() {
    return Collections.emptyMap();
  }

  @Override
  public void declareOutputFields(OutputFieldsDeclarer declarer) {
    stage.declare(declarer);
  }
}
