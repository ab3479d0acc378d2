package weir.samples;

import java.util.Map;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;

/** Looks each sentence up, then emits its words. */
public final class SplitBolt extends TimedBolt {
  private static final long serialVersionUID = 1;

  private final long waitNanos;
  private final double contention;
  private transient Database database;

  public SplitBolt(long waitNanos, double contention) {
    this.waitNanos = waitNanos;
    this.contention = contention;
  }

  @Override
  void open(Map<String, Object> conf, TopologyContext context) {
    database = new Database(waitNanos, contention, conf, context);
  }

  @Override
  void process(Tuple tuple, OutputCollector out) {
    database.query();
    for (String word : tuple.getString(0).split(" ")) {
      out.emit(tuple, new Values(word));
    }
    out.ack(tuple);
  }

  @Override
  public void declareOutputFields(OutputFieldsDeclarer declarer) {
    declarer.declare(new Fields("word"));
  }
}
