package weir.samples;

import java.util.List;
import java.util.Map;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.base.BaseRichSpout;

/**
 * Reads numbered tuples as if from a durable queue: they pile up while it is slow or down, failed
 * ones come again, and a restart resumes after the last unbroken run of acks.
 */
abstract class QueueSpout extends BaseRichSpout {
  private static final long serialVersionUID = 1;

  private transient QueueReader reader;

  /** The tuple at a place in the queue; a replay must get the same one. */
  abstract List<Object> tuple(long sequence);

  @Override
  public void open(
      Map<String, Object> conf, TopologyContext context, SpoutOutputCollector collector) {
    reader = new QueueReader(conf, context, collector, this::tuple);
  }

  @Override
  public void nextTuple() {
    reader.emitNext();
  }

  @Override
  public void ack(Object id) {
    reader.ack(id);
  }

  @Override
  public void fail(Object id) {
    reader.fail(id);
  }
}
