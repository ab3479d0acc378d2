package weir.samples;

import org.apache.storm.topology.BasicOutputCollector;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseBasicBolt;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;

/** Gives each Kafka record one of a thousand keys. */
public final class ParseBolt extends BaseBasicBolt {
  private static final long serialVersionUID = 1;
  private static final int KEYS = 1000;

  private final boolean unregistered;

  /** If {@code unregistered}, it emits a class that Kryo refuses, which works in one worker. */
  public ParseBolt(boolean unregistered) {
    this.unregistered = unregistered;
  }

  @Override
  public void execute(Tuple record, BasicOutputCollector out) {
    String text = record.getStringByField("value");
    long key = record.getLongByField("offset") % KEYS;
    out.emit(new Values(key, unregistered ? new Event(text) : text));
  }

  @Override
  public void declareOutputFields(OutputFieldsDeclarer declarer) {
    declarer.declare(new Fields("key", "event"));
  }

  private static final class Event {
    private final String text;

    Event(String text) {
      this.text = text;
    }

    @Override
    public String toString() {
      return text;
    }
  }
}
