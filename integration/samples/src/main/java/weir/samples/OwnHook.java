package weir.samples;

import java.util.Map;
import java.util.concurrent.atomic.LongAdder;
import org.apache.storm.hooks.BaseTaskHook;
import org.apache.storm.hooks.info.BoltExecuteInfo;
import org.apache.storm.hooks.info.SpoutAckInfo;
import org.apache.storm.task.TopologyContext;

/** A topology's own task hook, which reports how often it was called. */
public final class OwnHook extends BaseTaskHook {
  private final LongAdder calls = new LongAdder();

  @Override
  public void prepare(Map<String, Object> conf, TopologyContext context) {
    Recorder.register(conf, report -> report.addCalls("hook", calls.sum()));
  }

  @Override
  public void boltExecute(BoltExecuteInfo info) {
    calls.increment();
  }

  @Override
  public void spoutAck(SpoutAckInfo info) {
    calls.increment();
  }
}
