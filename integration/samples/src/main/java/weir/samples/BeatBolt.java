package weir.samples;

import java.util.Map;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseRichBolt;
import org.apache.storm.tuple.Tuple;

/** A plain bolt of a {@link Beat}. */
final class BeatBolt extends BaseRichBolt {
  private static final long serialVersionUID = 1;

  private final Relay relay;

  BeatBolt(Relay relay) {
    this.relay = relay;
  }

  @Override
  public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector out) {
    relay.open(conf, context, out);
  }

  @Override
  public void execute(Tuple tuple) {
    relay.process(tuple);
  }

  @Override
  public void declareOutputFields(OutputFieldsDeclarer declarer) {
    Metronome.declare(declarer);
  }
}
