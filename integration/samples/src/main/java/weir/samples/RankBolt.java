package weir.samples;

import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.storm.Config;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;
import org.apache.storm.utils.TupleUtils;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps each counting task's latest counts, and emits and logs the top k every few seconds. */
public final class RankBolt extends TimedBolt {
  private static final long serialVersionUID = 1;
  private static final Logger LOG = LoggerFactory.getLogger(RankBolt.class);

  private final int top;
  private transient Map<Integer, Map<?, ?>> byTask;

  public RankBolt(int top) {
    this.top = top;
  }

  @Override
  void open(Map<String, Object> conf, TopologyContext context) {
    byTask = new HashMap<>();
  }

  @Override
  void process(Tuple tuple, OutputCollector out) {
    if (TupleUtils.isTick(tuple)) {
      String trending = String.join(" ", rank(byTask, top));
      LOG.info("Trending: {}", trending);
      out.emit(new Values(trending));
      return;
    }
    byTask.put(tuple.getSourceTask(), (Map<?, ?>) tuple.getValue(0));
    out.ack(tuple);
  }

  static List<String> rank(Map<Integer, Map<?, ?>> byTask, int top) {
    return leaders(byTask, top)
        .map(count -> "#" + count.getKey() + "=" + count.getValue())
        .collect(Collectors.toList());
  }

  static Stream<Map.Entry<?, ?>> leaders(Map<Integer, Map<?, ?>> byTask, int top) {
    return byTask.values().stream()
        .<Map.Entry<?, ?>>flatMap(counts -> counts.entrySet().stream())
        .sorted((a, b) -> Long.compare((Long) b.getValue(), (Long) a.getValue()))
        .limit(top);
  }

  @Override
  public Map<String, Object> getComponentConfiguration() {
    return Collections.singletonMap(Config.TOPOLOGY_TICK_TUPLE_FREQ_SECS, 5);
  }

  @Override
  public void declareOutputFields(OutputFieldsDeclarer declarer) {
    declarer.declare(new Fields("trending"));
  }
}
