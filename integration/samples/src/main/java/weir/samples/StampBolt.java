package weir.samples;

import java.util.Map;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;

/** Waits over each tuple of a {@link KeyOrder}, and says which task did that and when. */
final class StampBolt extends TimedBolt {
  private static final long serialVersionUID = 1;

  private final long waitNanos;
  private transient Waiter waiter;
  private transient int task;

  StampBolt(long waitNanos) {
    this.waitNanos = waitNanos;
  }

  @Override
  void open(Map<String, Object> conf, TopologyContext context) {
    waiter = new Waiter();
    task = context.getThisTaskId();
  }

  @Override
  void process(Tuple tuple, OutputCollector out) {
    // All workers of one machine share this clock.
    long began = System.nanoTime();
    waiter.await(waitNanos);
    out.emit(
        tuple, new Values(tuple.getValue(0), tuple.getValue(1), task, began, System.nanoTime()));
    out.ack(tuple);
  }

  @Override
  public void declareOutputFields(OutputFieldsDeclarer declarer) {
    declarer.declare(new Fields("key", "count", "task", "began", "ended"));
  }
}
