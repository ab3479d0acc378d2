package weir.samples;

import java.util.List;
import org.apache.storm.Config;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.thrift.TException;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Values;

/** Two keyed bolts without state, and a third that checks what became of each key's order. */
public final class KeyOrder {
  private static final int EXECUTORS = 2;

  private KeyOrder() {}

  public static void main(String[] args) throws TException {
    Launcher.main(args, "keyorder", KeyOrder::define);
  }

  static StormTopology define(Flags flags, Config conf) {
    Launcher.configureQueue(flags, conf);
    int keys = flags.count("--keys", 1).orElse(100);
    int step = flags.count("--key-step", 1).orElse(1);
    long wait = flags.nanos("--work-wait").orElse(10_000_000L);
    Fields key = new Fields("key");

    TopologyBuilder builder = new TopologyBuilder();
    builder.setSpout("source", new Source(keys, step));
    builder.setBolt("relay", new StampBolt(0), EXECUTORS).fieldsGrouping("source", key);
    builder.setBolt("work", new StampBolt(wait), EXECUTORS).fieldsGrouping("relay", key);
    builder.setBolt("check", new OrderCheckBolt(), EXECUTORS).fieldsGrouping("work", key);
    return builder.createTopology();
  }

  /** Emits the keys in turn, each with its own count from 0. */
  private static final class Source extends QueueSpout {
    private static final long serialVersionUID = 1;

    private final int keys;
    private final int step;

    Source(int keys, int step) {
      this.keys = keys;
      this.step = step;
    }

    @Override
    List<Object> tuple(long sequence) {
      return new Values(sequence % keys * step, sequence / keys);
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {
      declarer.declare(new Fields("key", "count"));
    }
  }
}
