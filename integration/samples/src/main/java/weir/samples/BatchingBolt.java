package weir.samples;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.storm.Config;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseRichBolt;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.utils.TupleUtils;

/** Gathers tuples, and on a tick each second spends 40 ms writing them, and acks them. */
public final class BatchingBolt extends BaseRichBolt {
  private static final long serialVersionUID = 1;
  private static final long FLUSH_NANOS = TimeUnit.MILLISECONDS.toNanos(40);

  private transient OutputCollector out;
  private transient List<Tuple> batch;
  private transient Waiter database;

  @Override
  public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector out) {
    this.out = out;
    batch = new ArrayList<>();
    database = new Waiter();
  }

  @Override
  public void execute(Tuple tuple) {
    if (!TupleUtils.isTick(tuple)) {
      batch.add(tuple);
    } else if (!batch.isEmpty()) {
      database.await(FLUSH_NANOS);
      batch.forEach(out::ack);
      batch.clear();
    }
  }

  @Override
  public Map<String, Object> getComponentConfiguration() {
    return Collections.singletonMap(Config.TOPOLOGY_TICK_TUPLE_FREQ_SECS, 1);
  }

  @Override
  public void declareOutputFields(OutputFieldsDeclarer declarer) {}
}
