package weir.samples;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.tuple.Tuple;

/** A sink that writes and acks its tuples in batches: every so many, or on a timer's thread. */
final class FlushingBolt extends TimedBolt {
  private static final long serialVersionUID = 1;
  private static final int BATCH_SIZE = 10;
  private static final long TIMER_MILLIS = 200;

  private final Stage stage;
  private transient BlockingQueue<Tuple> gathered;
  private transient Waiter database;

  FlushingBolt(Stage stage) {
    if (!stage.last()) {
      throw new IllegalArgumentException("--stage: " + stage.name() + " is a sink, so put it last");
    }
    this.stage = stage;
  }

  @Override
  public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector out) {
    super.prepare(conf, context, out);
    if (stage.kind() == Stage.Kind.TIMER) {
      Background.every(TIMER_MILLIS, "flush", () -> flush(out));
    }
  }

  @Override
  void open(Map<String, Object> conf, TopologyContext context) {
    gathered = new LinkedBlockingQueue<>();
    database = new Waiter();
  }

  @Override
  void process(Tuple tuple, OutputCollector out) {
    gathered.add(tuple);
    if (stage.kind() == Stage.Kind.BATCH && gathered.size() == BATCH_SIZE) {
      flush(out);
    }
  }

  private void flush(OutputCollector out) {
    List<Tuple> batch = new ArrayList<>();
    if (gathered.drainTo(batch) > 0) {
      database.await(stage.costNanos());
      batch.forEach(out::ack);
    }
  }

  @Override
  public void declareOutputFields(OutputFieldsDeclarer declarer) {}
}
