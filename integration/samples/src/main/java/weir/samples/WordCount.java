package weir.samples;

import org.apache.storm.Config;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.thrift.TException;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.tuple.Fields;

/** The classic word count, with bolts that wait as if on a database. */
public final class WordCount {
  private WordCount() {}

  public static void main(String[] args) throws TException {
    Launcher.main(args, "wordcount", WordCount::define);
  }

  static StormTopology define(Flags flags, Config conf) {
    Launcher.configureQueue(flags, conf);
    double contention = flags.number("--contention").orElse(0.0);
    SplitBolt splitter = new SplitBolt(flags.nanos("--split-wait").orElse(4_000_000L), contention);
    CountBolt counter = new CountBolt(flags.nanos("--count-wait").orElse(500_000L), contention);
    Size sentences = Size.from(flags, "sentences");
    Size split = Size.from(flags, "split");
    Size count = Size.from(flags, "count");

    TopologyBuilder builder = new TopologyBuilder();
    sentences.setTasks(builder.setSpout("sentences", new SentenceSpout(), sentences.executors()));
    split.setTasks(
        builder.setBolt("split", splitter, split.executors()).shuffleGrouping("sentences"));
    count.setTasks(
        builder
            .setBolt("count", counter, count.executors())
            .fieldsGrouping("split", new Fields("word")));
    return builder.createTopology();
  }
}
