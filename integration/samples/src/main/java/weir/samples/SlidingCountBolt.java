package weir.samples;

import java.util.Collections;
import java.util.Map;
import org.apache.storm.Config;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;
import org.apache.storm.utils.TupleUtils;

/** Stores each key, and once a second emits its task's counts of the sliding window. */
public final class SlidingCountBolt extends TimedBolt {
  private static final long serialVersionUID = 1;

  private final long waitNanos;
  private final int windowSeconds;
  private transient Database database;
  private transient SlidingCounts counts;
  private transient int task;

  public SlidingCountBolt(long waitNanos, int windowSeconds) {
    this.waitNanos = waitNanos;
    this.windowSeconds = windowSeconds;
  }

  @Override
  void open(Map<String, Object> conf, TopologyContext context) {
    database = new Database(waitNanos, 0, conf, context);
    counts = new SlidingCounts(windowSeconds);
    task = context.getThisTaskId();
  }

  @Override
  void process(Tuple tuple, OutputCollector out) {
    if (TupleUtils.isTick(tuple)) {
      out.emit(new Values(counts.slide(), task));
      return;
    }
    database.query();
    counts.add(tuple.getString(0));
    out.ack(tuple);
  }

  @Override
  public Map<String, Object> getComponentConfiguration() {
    return Collections.singletonMap(Config.TOPOLOGY_TICK_TUPLE_FREQ_SECS, 1);
  }

  @Override
  public void declareOutputFields(OutputFieldsDeclarer declarer) {
    declarer.declare(new Fields("counts", "task"));
  }
}
