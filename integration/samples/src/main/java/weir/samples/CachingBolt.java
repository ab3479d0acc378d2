package weir.samples;

import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.BasicOutputCollector;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseBasicBolt;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;

/** Waits 40 ms on a database for each event. Each task fills a cache of its own as it starts. */
public final class CachingBolt extends BaseBasicBolt {
  private static final long serialVersionUID = 1;
  private static final long LOOKUP_NANOS = TimeUnit.MILLISECONDS.toNanos(40);
  private static final int PAGES_PER_MB = 64;

  private final int cacheMb;
  private transient byte[][] cache;
  private transient Waiter database;

  public CachingBolt(int cacheMb) {
    this.cacheMb = cacheMb;
  }

  @Override
  public void prepare(Map<String, Object> conf, TopologyContext context) {
    cache = new byte[Math.max(1, cacheMb * PAGES_PER_MB)][(1 << 20) / PAGES_PER_MB];
    database = new Waiter();
  }

  @Override
  public void execute(Tuple event, BasicOutputCollector out) {
    database.await(LOOKUP_NANOS);
    byte[] page = cache[(int) (event.getLongByField("key") % cache.length)];
    out.emit(new Values(event.getValueByField("event") + " " + page[0]));
  }

  @Override
  public void declareOutputFields(OutputFieldsDeclarer declarer) {
    declarer.declare(new Fields("row"));
  }
}
