package weir.samples;

import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;

/** Looks each tweet up, then emits its hashtags in lower case. */
public final class HashtagBolt extends TimedBolt {
  private static final long serialVersionUID = 1;
  private static final Pattern HASHTAG =
      Pattern.compile("(?<!\\w)#(\\w+)", Pattern.UNICODE_CHARACTER_CLASS);

  private final long waitNanos;
  private transient Database database;

  public HashtagBolt(long waitNanos) {
    this.waitNanos = waitNanos;
  }

  @Override
  void open(Map<String, Object> conf, TopologyContext context) {
    database = new Database(waitNanos, 0, conf, context);
  }

  @Override
  void process(Tuple tuple, OutputCollector out) {
    database.query();
    String tweet = tuple.getStringByField("value");
    for (Matcher found = HASHTAG.matcher(tweet == null ? "" : tweet); found.find(); ) {
      out.emit(tuple, new Values(found.group(1).toLowerCase(Locale.ROOT)));
    }
    out.ack(tuple);
  }

  @Override
  public void declareOutputFields(OutputFieldsDeclarer declarer) {
    declarer.declare(new Fields("hashtag"));
  }
}
