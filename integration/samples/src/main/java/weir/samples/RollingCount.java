package weir.samples;

import org.apache.storm.Config;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.thrift.TException;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.tuple.Fields;

/** The tuning paper's rolling count: sentences, their words, and counts over a sliding window. */
public final class RollingCount {
  private RollingCount() {}

  public static void main(String[] args) throws TException {
    Launcher.main(args, "rollingcount", RollingCount::define);
  }

  static StormTopology define(Flags flags, Config conf) {
    return begin(flags, conf).createTopology();
  }

  static TopologyBuilder begin(Flags flags, Config conf) {
    TopologyBuilder builder = withSentences(flags, conf);
    SplitBolt splitter = new SplitBolt(flags.nanos("--split-wait").orElse(0L), 0);
    SlidingCountBolt counter =
        new SlidingCountBolt(
            flags.nanos("--count-wait").orElse(0L), flags.count("--window-seconds", 1).orElse(10));
    Size.addBolt(builder, flags, "split", splitter).shuffleGrouping("sentences");
    Size.addBolt(builder, flags, "count", counter).fieldsGrouping("split", new Fields("word"));
    return builder;
  }

  static TopologyBuilder withSentences(Flags flags, Config conf) {
    Launcher.configureQueue(flags, conf);
    TopologyBuilder builder = new TopologyBuilder();
    Size sentences = Size.from(flags, "sentences");
    sentences.setTasks(builder.setSpout("sentences", new SentenceSpout(), sentences.executors()));
    return builder;
  }
}
