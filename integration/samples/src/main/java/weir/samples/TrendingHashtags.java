package weir.samples;

import java.util.Collections;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.storm.Config;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.kafka.spout.KafkaSpout;
import org.apache.storm.kafka.spout.KafkaSpoutConfig;
import org.apache.storm.thrift.TException;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.tuple.Fields;

/** The topology of "Dhalion in Action": tweets from Kafka, their hashtags, counts, the top k. */
public final class TrendingHashtags {
  private TrendingHashtags() {}

  public static void main(String[] args) throws TException {
    Launcher.main(args, "hashtags", TrendingHashtags::define);
  }

  static StormTopology define(Flags flags, Config conf) {
    KafkaSpout<String, String> spout = new KafkaSpout<>(subscription(flags));
    HashtagBolt extractor = new HashtagBolt(flags.nanos("--extract-wait").orElse(4_000_000L));
    SlidingCountBolt counter =
        new SlidingCountBolt(
            flags.nanos("--count-wait").orElse(1_000_000L),
            flags.count("--window-seconds", 1).orElse(60));
    RankBolt ranker = new RankBolt(flags.count("--top", 1).orElse(10));
    Size tweets = Size.from(flags, "tweets");
    Size extract = Size.from(flags, "extract");
    Size count = Size.from(flags, "count");

    TopologyBuilder builder = new TopologyBuilder();
    tweets.setTasks(builder.setSpout("tweets", spout, tweets.executors()));
    extract.setTasks(
        builder.setBolt("extract", extractor, extract.executors()).shuffleGrouping("tweets"));
    count.setTasks(
        builder
            .setBolt("count", counter, count.executors())
            .fieldsGrouping("extract", new Fields("hashtag")));
    builder.setBolt("rank", ranker).globalGrouping("count");
    return builder.createTopology();
  }

  private static KafkaSpoutConfig<String, String> subscription(Flags flags) {
    String brokers =
        flags
            .text("--brokers")
            .orElseThrow(() -> new IllegalArgumentException("--brokers HOST:PORT is required"));
    Set<String> topics = new TreeSet<>(flags.all("--topic"));
    String pattern = flags.text("--pattern").orElse(null);
    if (pattern != null && !topics.isEmpty()) {
      throw new IllegalArgumentException("--pattern contradicts --topic");
    }
    KafkaSpoutConfig.Builder<String, String> builder =
        pattern == null
            ? KafkaSpoutConfig.builder(
                brokers, topics.isEmpty() ? Collections.singleton("tweets") : topics)
            : KafkaSpoutConfig.builder(brokers, Pattern.compile(pattern));
    String group = flags.text("--group").orElse(flags.text("--name").orElse("hashtags"));
    return builder.setProp(ConsumerConfig.GROUP_ID_CONFIG, group).build();
  }
}
