package weir.samples;

import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseRichSpout;

/** Keeps its grid as well as a plain spout can. */
final class BeatSpout extends BaseRichSpout {
  private static final long serialVersionUID = 1;

  /** Nearer than this, Storm's own sleep could overshoot a release. */
  private static final long NEAR = 2_000_000;

  private final Metronome metronome;

  BeatSpout(Metronome metronome) {
    this.metronome = metronome;
  }

  @Override
  public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector out) {
    metronome.open(conf, out);
  }

  @Override
  public void activate() {
    metronome.restart();
  }

  @Override
  public void nextTuple() {
    long wait = metronome.untilDue(System.nanoTime());
    for (; wait > 0 && wait < NEAR; wait = metronome.untilDue(System.nanoTime())) {
      LockSupport.parkNanos(wait);
    }
    metronome.emitDue(System.nanoTime());
  }

  @Override
  public void declareOutputFields(OutputFieldsDeclarer declarer) {
    Metronome.declare(declarer);
  }
}
