package weir.samples;

import java.util.List;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Values;

/** A queue of the numbers 0, 1, 2 and so on. */
final class NumberSpout extends QueueSpout {
  private static final long serialVersionUID = 1;

  @Override
  List<Object> tuple(long sequence) {
    return new Values(sequence);
  }

  @Override
  public void declareOutputFields(OutputFieldsDeclarer declarer) {
    declarer.declare(new Fields("n"));
  }
}
