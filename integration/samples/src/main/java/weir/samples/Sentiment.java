package weir.samples;

import java.util.Arrays;
import java.util.Locale;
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

/**
 * The tuning paper's sentiment analysis, in six stages, of which logging is the slowest. The
 * sentences' words are made up, so their first letters stand in for a lexicon.
 */
public final class Sentiment {
  private Sentiment() {}

  public static void main(String[] args) throws TException {
    Launcher.main(args, "sentiment", Sentiment::define);
  }

  static StormTopology define(Flags flags, Config conf) {
    TopologyBuilder builder = RollingCount.withSentences(flags, conf);
    long logWait = flags.nanos("--log-wait").orElse(1_000_000L);
    String previous = "sentences";
    for (Step step : Step.values()) {
      String name = step.name().toLowerCase(Locale.ROOT);
      Size.addBolt(builder, flags, name, new StepBolt(step, step == Step.LOG ? logWait : 0))
          .shuffleGrouping(previous);
      previous = name;
    }
    return builder.createTopology();
  }

  /** Each takes a text and its score so far, and returns both. */
  enum Step {
    CLEAN,
    POSITIVE,
    NEGATIVE,
    SCORE,
    LOG;

    Values apply(String text, long score) {
      switch (this) {
        case CLEAN:
          return new Values(text.toLowerCase(Locale.ROOT).replaceAll("[^a-z ]", ""), score);
        case POSITIVE:
          return new Values(text, score + words(text, "aeiou"));
        case NEGATIVE:
          return new Values(text, score - words(text, "kqxyz"));
        default:
          return new Values(text, (long) Long.signum(score));
      }
    }

    private static long words(String text, String initials) {
      return Arrays.stream(text.split(" "))
          .filter(word -> !word.isEmpty() && initials.indexOf(word.charAt(0)) >= 0)
          .count();
    }
  }

  private static final class StepBolt extends TimedBolt {
    private static final long serialVersionUID = 1;

    private final Step step;
    private final long waitNanos;
    private transient Database store;

    StepBolt(Step step, long waitNanos) {
      this.step = step;
      this.waitNanos = waitNanos;
    }

    @Override
    void open(Map<String, Object> conf, TopologyContext context) {
      store = new Database(waitNanos, 0, conf, context);
    }

    @Override
    void process(Tuple tuple, OutputCollector out) {
      if (step == Step.LOG) {
        store.query();
      } else {
        out.emit(tuple, step.apply(tuple.getString(0), tuple.size() > 1 ? tuple.getLong(1) : 0));
      }
      out.ack(tuple);
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {
      declarer.declare(new Fields("text", "score"));
    }
  }
}
