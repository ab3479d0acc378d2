package weir.samples;

import java.util.HashMap;
import java.util.Map;
import org.apache.storm.Config;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.thrift.TException;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;

/** The tuning paper's rolling top words: the rolling count, and two steps of ranking. */
public final class RollingTopWords {
  private RollingTopWords() {}

  public static void main(String[] args) throws TException {
    Launcher.main(args, "topwords", RollingTopWords::define);
  }

  static StormTopology define(Flags flags, Config conf) {
    TopologyBuilder builder = RollingCount.begin(flags, conf);
    int top = flags.count("--top", 1).orElse(10);
    Size.addBolt(builder, flags, "shortlist", new Shortlist(top))
        .fieldsGrouping("count", new Fields("task"));
    builder.setBolt("rank", new RankBolt(top)).globalGrouping("shortlist");
    return builder.createTopology();
  }

  /** Passes on only the top words of the counting tasks that it hears. */
  private static final class Shortlist extends TimedBolt {
    private static final long serialVersionUID = 1;

    private final int top;
    private transient Map<Integer, Map<?, ?>> byTask;

    Shortlist(int top) {
      this.top = top;
    }

    @Override
    void open(Map<String, Object> conf, TopologyContext context) {
      byTask = new HashMap<>();
    }

    @Override
    void process(Tuple tuple, OutputCollector out) {
      byTask.put(tuple.getSourceTask(), (Map<?, ?>) tuple.getValue(0));
      Map<Object, Object> leaders = new HashMap<>();
      RankBolt.leaders(byTask, top).forEach(count -> leaders.put(count.getKey(), count.getValue()));
      out.emit(new Values(leaders));
      out.ack(tuple);
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {
      declarer.declare(new Fields("counts"));
    }
  }
}
