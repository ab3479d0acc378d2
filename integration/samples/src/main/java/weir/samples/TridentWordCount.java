package weir.samples;

import java.util.Map;
import org.apache.storm.Config;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.thrift.TException;
import org.apache.storm.trident.TridentTopology;
import org.apache.storm.trident.operation.BaseFunction;
import org.apache.storm.trident.operation.TridentCollector;
import org.apache.storm.trident.operation.TridentOperationContext;
import org.apache.storm.trident.operation.builtin.Count;
import org.apache.storm.trident.testing.FixedBatchSpout;
import org.apache.storm.trident.testing.MemoryMapState;
import org.apache.storm.trident.tuple.TridentTuple;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Values;

/** A word count in Trident, over the same batch of sentences ten times a second. */
public final class TridentWordCount {
  private static final int BATCH_SIZE = 10;
  private static final int BATCH_MILLIS = 100;

  private TridentWordCount() {}

  public static void main(String[] args) throws TException {
    Launcher.main(args, "trident", TridentWordCount::define);
  }

  static StormTopology define(Flags flags, Config conf) {
    conf.put(Config.TOPOLOGY_TRIDENT_BATCH_EMIT_INTERVAL_MILLIS, BATCH_MILLIS);
    Values[] batch = new Values[BATCH_SIZE];
    for (int i = 0; i < batch.length; i++) {
      batch[i] = new Values(SentenceSpout.sentence(i));
    }
    FixedBatchSpout spout = new FixedBatchSpout(new Fields("sentence"), batch.length, batch);
    spout.setCycle(true);

    TridentTopology topology = new TridentTopology();
    topology
        .newStream("sentences", spout)
        .shuffle()
        .each(new Fields("sentence"), new Split(), new Fields("word"))
        .groupBy(new Fields("word"))
        .persistentAggregate(new MemoryMapState.Factory(), new Count(), new Fields("count"));
    return topology.build();
  }

  private static final class Split extends BaseFunction {
    private static final long serialVersionUID = 1;

    private transient Stopwatch stopwatch;

    @Override
    public void prepare(Map<String, Object> conf, TridentOperationContext context) {
      stopwatch = new Stopwatch(conf, "split");
    }

    @Override
    public void execute(TridentTuple tuple, TridentCollector out) {
      long started = stopwatch.start();
      for (String word : tuple.getString(0).split(" ")) {
        out.emit(new Values(word));
      }
      stopwatch.stop(started, 1);
    }
  }
}
