package weir.samples;

import java.util.HashMap;
import java.util.Map;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.tuple.Tuple;

/**
 * Counts the tuples of a {@link StampBolt} that came out of order, or from another task than their
 * key's last. It has state, so a key that came to another of its own tasks would be out of order.
 */
final class OrderCheckBolt extends TimedBolt {
  private static final long serialVersionUID = 1;

  /** The tuple with the highest count, by key. */
  private transient Map<Object, Tuple> latest;

  private transient Counter misordered;
  private transient Counter moved;

  @Override
  void open(Map<String, Object> conf, TopologyContext context) {
    String component = context.getThisComponentId();
    latest = new HashMap<>();
    misordered = new Counter();
    moved = new Counter();
    Recorder.register(
        conf,
        report -> {
          report.addBolt(component, "misordered", misordered.get());
          report.addBolt(component, "moved", moved.get());
        });
  }

  @Override
  void process(Tuple tuple, OutputCollector out) {
    Object key = tuple.getValueByField("key");
    Tuple last = latest.get(key);
    long count = tuple.getLongByField("count");
    long expected = last == null ? 0 : last.getLongByField("count") + 1;
    boolean overlaps = last != null && tuple.getLongByField("began") < last.getLongByField("ended");
    if (count != expected || overlaps) {
      misordered.add(1);
    }
    if (last != null && !last.getValueByField("task").equals(tuple.getValueByField("task"))) {
      moved.add(1);
    }
    if (count >= expected) {
      latest.put(key, tuple);
    }
    out.ack(tuple);
  }

  @Override
  public void declareOutputFields(OutputFieldsDeclarer declarer) {}
}
