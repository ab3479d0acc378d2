package weir.samples;

import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.storm.Config;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.kafka.spout.KafkaSpout;
import org.apache.storm.kafka.spout.KafkaSpoutConfig;
import org.apache.storm.thrift.TException;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.tuple.Fields;

/** Reads events from Kafka, looks each up beside a large cache, and writes them in batches. */
public final class Enrichment {
  private Enrichment() {}

  public static void main(String[] args) throws TException {
    Launcher.main(args, "enrichment", Enrichment::define);
  }

  static StormTopology define(Flags flags, Config conf) {
    String name = flags.text("--name").orElse("enrichment");
    String brokers =
        flags
            .text("--brokers")
            .orElseThrow(() -> new IllegalArgumentException("--brokers HOST:PORT is required"));
    KafkaSpoutConfig<String, String> subscription =
        KafkaSpoutConfig.builder(brokers, flags.text("--topic").orElse(name))
            .setProp(ConsumerConfig.GROUP_ID_CONFIG, name)
            .build();
    conf.put(
        Config.TOPOLOGY_WORKER_CHILDOPTS, "-Xmx" + flags.count("--heap-mb", 32).orElse(256) + "m");

    TopologyBuilder builder = new TopologyBuilder();
    builder.setSpout("events", new KafkaSpout<>(subscription));
    builder
        .setBolt("parse", new ParseBolt(flags.isSet("--unregistered")), 2)
        .shuffleGrouping("events");
    builder
        .setBolt("enrich", new CachingBolt(flags.count("--cache-mb", 0).orElse(70)), 2)
        .setNumTasks(4)
        .fieldsGrouping("parse", new Fields("key"));
    builder.setBolt("sink", new BatchingBolt(), 2).shuffleGrouping("enrich");
    return builder.createTopology();
  }
}
