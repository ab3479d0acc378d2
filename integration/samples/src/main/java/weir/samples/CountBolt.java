package weir.samples;

import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import org.apache.storm.Config;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.utils.TupleUtils;

/** Stores each word, and keeps counts for the current second, which a tick ends. */
public final class CountBolt extends TimedBolt {
  private static final long serialVersionUID = 1;

  private final long waitNanos;
  private final double contention;
  private transient Database database;
  private transient Map<String, Long> counts;

  public CountBolt(long waitNanos, double contention) {
    this.waitNanos = waitNanos;
    this.contention = contention;
  }

  @Override
  void open(Map<String, Object> conf, TopologyContext context) {
    database = new Database(waitNanos, contention, conf, context);
    counts = new HashMap<>();
  }

  @Override
  void process(Tuple tuple, OutputCollector out) {
    if (TupleUtils.isTick(tuple)) {
      counts.clear();
      return;
    }
    database.query();
    counts.merge(tuple.getString(0), 1L, Long::sum);
    out.ack(tuple);
  }

  @Override
  public Map<String, Object> getComponentConfiguration() {
    return Collections.singletonMap(Config.TOPOLOGY_TICK_TUPLE_FREQ_SECS, 1);
  }

  @Override
  public void declareOutputFields(OutputFieldsDeclarer declarer) {}
}
