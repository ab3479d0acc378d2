package weir.samples;

import java.util.Map;
import org.apache.storm.state.KeyValueState;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseStatefulBolt;
import org.apache.storm.tuple.Tuple;

/** Waits for each tuple, and counts it in state that Storm checkpoints. */
final class StateBolt extends BaseStatefulBolt<KeyValueState<String, Long>> {
  private static final long serialVersionUID = 1;
  private static final String SEEN = "seen";

  private final WorkBolt work;
  private transient KeyValueState<String, Long> state;

  StateBolt(Stage stage) {
    work = new WorkBolt(stage);
  }

  @Override
  public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector out) {
    work.prepare(conf, context, out);
  }

  @Override
  public void initState(KeyValueState<String, Long> restored) {
    state = restored;
  }

  @Override
  public void execute(Tuple tuple) {
    state.put(SEEN, state.get(SEEN, 0L) + 1);
    work.execute(tuple);
  }

  @Override
  public void declareOutputFields(OutputFieldsDeclarer declarer) {
    work.declareOutputFields(declarer);
  }
}
