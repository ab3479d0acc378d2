package weir.samples;

import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;
import org.apache.storm.Config;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.thrift.TException;
import org.apache.storm.topology.BoltDeclarer;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.topology.base.BaseRichSpout;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;
import org.apache.storm.utils.TupleUtils;

/**
 * The case study of the paper on real-time Storm: each input has a source and a counter, and the
 * counts meet in an aggregator, which feeds a ranker once a second. Its tweets are made up, and its
 * sources emit whenever they are asked, so whoever runs it sets the pace.
 */
public final class TrendingTopics {
  private TrendingTopics() {}

  public static void main(String[] args) throws TException {
    Launcher.main(args, "trending", TrendingTopics::define);
  }

  static StormTopology define(Flags flags, Config conf) {
    int inputs = flags.count("--inputs", 1).orElse(1);
    boolean twoSteps = flags.isSet("--two-step");
    TopologyBuilder builder = new TopologyBuilder();
    BoltDeclarer aggregator = builder.setBolt("aggregator", new Aggregator(0));
    BoltDeclarer next = aggregator;
    for (int n = 1; n <= inputs; n++) {
      if (twoSteps && n % 2 != 0) {
        String partial = "partial-" + (n + 1) / 2;
        next = builder.setBolt(partial, new Aggregator(2));
        aggregator.globalGrouping(partial);
      }
      builder.setSpout("source-" + n, new Source());
      builder.setBolt("counter-" + n, new TagCounter()).shuffleGrouping("source-" + n);
      next.globalGrouping("counter-" + n);
    }
    builder.setBolt("ranker", new RankBolt(10)).globalGrouping("aggregator");
    return builder.createTopology();
  }

  private static final class Source extends BaseRichSpout {
    private static final long serialVersionUID = 1;
    private static final int TAGS = 200;

    private transient SpoutOutputCollector collector;
    private transient Random random;

    @Override
    public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector out) {
      collector = out;
      random = new Random(context.getThisTaskId());
    }

    @Override
    public void nextTuple() {
      String tweet = "all about #topic" + (int) Math.pow(TAGS, random.nextDouble()) + " today";
      int tag = tweet.indexOf('#') + 1;
      collector.emit(new Values(tweet.substring(tag, tweet.indexOf(' ', tag))), tweet);
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {
      declarer.declare(new Fields("hashtag"));
    }
  }

  /** Passes on the counts that each hashtag changes in a sliding window. */
  private static final class TagCounter extends TimedBolt {
    private static final long serialVersionUID = 1;
    private static final int WINDOW = 4096;

    private transient Map<String, Long> counts;
    private transient Deque<String> window;

    @Override
    void open(Map<String, Object> conf, TopologyContext context) {
      counts = new HashMap<>();
      window = new ArrayDeque<>();
    }

    @Override
    void process(Tuple tuple, OutputCollector out) {
      Map<String, Long> changed = new HashMap<>();
      String tag = tuple.getString(0);
      window.addLast(tag);
      changed.put(tag, counts.merge(tag, 1L, Long::sum));
      if (window.size() > WINDOW) {
        String oldest = window.removeFirst();
        changed.put(oldest, counts.merge(oldest, -1L, Long::sum));
      }
      out.emit(tuple, new Values(changed));
      out.ack(tuple);
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {
      declarer.declare(new Fields("counts"));
    }
  }

  /**
   * Adds up its inputs' counts, and passes on what changed after so many, or else all at a tick.
   */
  private static final class Aggregator extends TimedBolt {
    private static final long serialVersionUID = 1;

    private final int every;
    private transient Map<Integer, Map<Object, Long>> byTask;
    private transient Map<Object, Long> totals;
    private transient Map<Object, Long> changed;
    private transient Counter seen;

    Aggregator(int every) {
      this.every = every;
    }

    @Override
    void open(Map<String, Object> conf, TopologyContext context) {
      byTask = new HashMap<>();
      totals = new HashMap<>();
      changed = new HashMap<>();
      seen = new Counter();
    }

    @Override
    void process(Tuple tuple, OutputCollector out) {
      if (TupleUtils.isTick(tuple)) {
        out.emit(new Values(new HashMap<>(totals)));
        return;
      }
      Map<Object, Long> theirs =
          byTask.computeIfAbsent(tuple.getSourceTask(), t -> new HashMap<>());
      for (Map.Entry<?, ?> count : ((Map<?, ?>) tuple.getValue(0)).entrySet()) {
        long gain = (Long) count.getValue() - theirs.getOrDefault(count.getKey(), 0L);
        theirs.put(count.getKey(), (Long) count.getValue());
        changed.put(count.getKey(), totals.merge(count.getKey(), gain, Long::sum));
      }
      seen.add(1);
      if (every > 0 && seen.get() % every == 0) {
        out.emit(tuple, new Values(changed));
        changed = new HashMap<>();
      }
      out.ack(tuple);
    }

    @Override
    public Map<String, Object> getComponentConfiguration() {
      return every > 0 ? null : Collections.singletonMap(Config.TOPOLOGY_TICK_TUPLE_FREQ_SECS, 1);
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {
      declarer.declare(new Fields("counts"));
    }
  }
}
