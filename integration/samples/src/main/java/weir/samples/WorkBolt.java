package weir.samples;

import java.util.Map;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;

/** Waits, computes or does nothing for each tuple, on the executor's thread. */
final class WorkBolt extends TimedBolt {
  private static final long serialVersionUID = 1;

  private final Stage stage;
  private transient Waiter waiter;
  private transient Burner burner;

  WorkBolt(Stage stage) {
    this.stage = stage;
  }

  @Override
  void open(Map<String, Object> conf, TopologyContext context) {
    waiter = new Waiter();
    burner = new Burner();
  }

  @Override
  void process(Tuple tuple, OutputCollector out) {
    if (stage.kind() == Stage.Kind.CPU) {
      burner.burn(stage.costNanos());
    } else {
      waiter.await(stage.costNanos());
    }
    if (!stage.last()) {
      out.emit(tuple, new Values(tuple.getValue(0)));
    }
    out.ack(tuple);
  }

  @Override
  public void declareOutputFields(OutputFieldsDeclarer declarer) {
    stage.declare(declarer);
  }
}
