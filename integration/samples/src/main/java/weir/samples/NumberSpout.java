package weir.samples;

import java.util.List;
import java.util.Map;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Values;

/** A queue of the numbers 0, 1, 2 and so on, each of which may take some time to read. */
final class NumberSpout extends QueueSpout {
  private static final long serialVersionUID = 1;

  private final long waitNanos;
  private final long cpuNanos;
  private transient Waiter waiter;
  private transient Burner burner;

  NumberSpout() {
    this(0, 0);
  }

  NumberSpout(long waitNanos, long cpuNanos) {
    this.waitNanos = waitNanos;
    this.cpuNanos = cpuNanos;
  }

  @Override
  public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector out) {
    super.open(conf, context, out);
    waiter = new Waiter();
    burner = new Burner();
  }

  @Override
  List<Object> tuple(long sequence) {
    waiter.await(waitNanos);
    if (cpuNanos > 0) {
      burner.burn(cpuNanos);
    }
    return new Values(sequence);
  }

  @Override
  public void declareOutputFields(OutputFieldsDeclarer declarer) {
    declarer.declare(new Fields("n"));
  }
}
