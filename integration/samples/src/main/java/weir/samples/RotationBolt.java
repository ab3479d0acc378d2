package weir.samples;

import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;

/** Makes up a noisy, turned copy of some points from a tuple's number, and finds the rotation. */
final class RotationBolt extends TimedBolt {
  private static final long serialVersionUID = 1;
  private static final double NOISE = 0.01;

  private final int points;
  private transient double[][] from;
  private transient double[][] to;
  private transient Histogram sinceProduced;

  RotationBolt(int points) {
    this.points = points;
  }

  @Override
  void open(Map<String, Object> conf, TopologyContext context) {
    from = new double[points][3];
    to = new double[points][3];
    sinceProduced = new Histogram();
    Recorder.register(conf, report -> sinceProduced.addTo(report.latency));
  }

  @Override
  void process(Tuple tuple, OutputCollector out) {
    SplittableRandom random = new SplittableRandom(tuple.getLongByField("n"));
    double[][] turn =
        Rotation.ofQuaternion(
            random.nextDouble(0.1, 1),
            random.nextDouble(),
            random.nextDouble(),
            random.nextDouble());
    for (int p = 0; p < points; p++) {
      for (int axis = 0; axis < 3; axis++) {
        from[p][axis] = random.nextDouble();
      }
      Rotation.turn(turn, from[p], to[p]);
      to[p][p % 3] += NOISE * random.nextDouble();
    }
    double[][] found = Rotation.between(from, to);
    out.emit(tuple, new Values(found[0], found[1], found[2]));
    if (tuple.contains("produced")) {
      long produced = TimeUnit.MILLISECONDS.toMicros(tuple.getLongByField("produced"));
      sinceProduced.record(TimeUnit.MICROSECONDS.toNanos(Schedule.nowMicros() - produced));
    }
    out.ack(tuple);
  }

  @Override
  public void declareOutputFields(OutputFieldsDeclarer declarer) {
    declarer.declare(new Fields("x", "y", "z"));
  }
}
