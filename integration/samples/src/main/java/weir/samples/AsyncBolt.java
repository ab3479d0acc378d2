package weir.samples;

import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.tuple.Tuple;

/** Hands each tuple to a thread of its own, which waits, emits and acks; execute() looks idle. */
final class AsyncBolt extends TimedBolt {
  private static final long serialVersionUID = 1;

  private final WorkBolt work;
  private transient ExecutorService thread;

  AsyncBolt(Stage stage) {
    work = new WorkBolt(stage);
  }

  @Override
  void open(Map<String, Object> conf, TopologyContext context) {
    work.open(conf, context);
    thread = Executors.newSingleThreadExecutor();
  }

  @Override
  void process(Tuple tuple, OutputCollector out) {
    thread.execute(() -> work.process(tuple, out));
  }

  @Override
  public void cleanup() {
    thread.shutdownNow();
  }

  @Override
  public void declareOutputFields(OutputFieldsDeclarer declarer) {
    work.declareOutputFields(declarer);
  }
}
