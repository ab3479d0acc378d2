package weir.samples;

import java.util.Optional;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.storm.Config;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.kafka.spout.KafkaSpout;
import org.apache.storm.kafka.spout.KafkaSpoutConfig;
import org.apache.storm.thrift.TException;
import org.apache.storm.topology.IRichSpout;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Values;

/** Finds a rotation for each record in Kafka, or each tuple of a queue. It only computes. */
public final class Kabsch {
  private Kabsch() {}

  public static void main(String[] args) throws TException {
    Launcher.main(args, "kabsch", Kabsch::define);
  }

  static StormTopology define(Flags flags, Config conf) {
    RotationBolt bolt = new RotationBolt(flags.count("--points", 3).orElse(5000));
    Size source = Size.from(flags, "source");
    Size rotate = Size.from(flags, "rotate");
    TopologyBuilder builder = new TopologyBuilder();
    source.setTasks(builder.setSpout("source", spout(flags, conf), source.executors()));
    rotate.setTasks(builder.setBolt("rotate", bolt, rotate.executors()).shuffleGrouping("source"));
    return builder.createTopology();
  }

  private static IRichSpout spout(Flags flags, Config conf) {
    Optional<String> brokers = flags.text("--brokers");
    if (!brokers.isPresent()) {
      Launcher.configureQueue(flags, conf);
      return new NumberSpout();
    }
    return new KafkaSpout<>(
        KafkaSpoutConfig.builder(brokers.get(), flags.text("--topic").orElse("tweets"))
            .setProp(ConsumerConfig.GROUP_ID_CONFIG, flags.text("--name").orElse("kabsch"))
            .setRecordTranslator(
                record -> new Values(record.offset(), record.timestamp()),
                new Fields("n", "produced"))
            .build());
  }
}
