package weir.samples;

import java.time.Duration;
import java.util.EnumMap;
import java.util.Locale;
import java.util.Map;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.IRichBolt;
import org.apache.storm.topology.IRichSpout;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.tuple.Tuple;
import weir.rt.RealtimeBolt;
import weir.rt.RealtimeSpout;
import weir.rt.Timing;
import weir.rt.Violation;

/** The components of a {@link Beat} on Weir's API. Their handlers count what they hear. */
final class RealtimeBeat {
  /** What Storm itself takes to fetch, emit and ack a tuple. */
  private static final long OVERHEAD = 60_000;

  private final Timing ofSpout;
  private final Timing ofBolts;

  RealtimeBeat(Flags flags, long period, long work) {
    Timing spout =
        Timing.periodic(Duration.ofNanos(period))
            .cost(Duration.ofNanos(OVERHEAD))
            .deadline(Duration.ofNanos(flags.nanos("--deadline").orElse(period)));
    Timing bolts =
        flags
            .nanos("--gap")
            .map(gap -> Timing.sporadic(Duration.ofNanos(gap)))
            .orElse(Timing.onArrival())
            .cost(Duration.ofNanos(flags.nanos("--cost").orElse(work + OVERHEAD)));
    ofSpout = flags.count("--priority", 1).map(spout::priority).orElse(spout);
    ofBolts = flags.count("--priority", 1).map(bolts::priority).orElse(bolts);
  }

  IRichSpout spout(Metronome metronome) {
    return new Spout(ofSpout, metronome);
  }

  IRichBolt bolt(Relay relay) {
    return new Bolt(ofBolts, relay);
  }

  private static Map<Violation.Kind, Counter> counters(Map<String, Object> conf) {
    Map<Violation.Kind, Counter> heard = new EnumMap<>(Violation.Kind.class);
    for (Violation.Kind kind : Violation.Kind.values()) {
      Counter count = new Counter();
      heard.put(kind, count);
      Recorder.register(
          conf, report -> report.addCalls(kind.name().toLowerCase(Locale.ROOT), count.get()));
    }
    return heard;
  }

  private static final class Spout extends RealtimeSpout {
    private static final long serialVersionUID = 1;

    private final Metronome metronome;
    private transient Map<Violation.Kind, Counter> heard;

    Spout(Timing timing, Metronome metronome) {
      super(timing);
      this.metronome = metronome;
    }

    @Override
    public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector out) {
      heard = counters(conf);
      metronome.open(conf, out);
    }

    @Override
    protected void onActivate() {
      metronome.restart();
    }

    @Override
    protected boolean onRelease() {
      metronome.emitDue(releaseNanos());
      return true;
    }

    @Override
    protected void onViolation(Violation violation) {
      heard.get(violation.kind()).add(1);
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {
      Metronome.declare(declarer);
    }
  }

  private static final class Bolt extends RealtimeBolt {
    private static final long serialVersionUID = 1;

    private final Relay relay;
    private transient Map<Violation.Kind, Counter> heard;

    Bolt(Timing timing, Relay relay) {
      super(timing);
      this.relay = relay;
    }

    @Override
    public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector out) {
      heard = counters(conf);
      relay.open(conf, context, out);
    }

    @Override
    protected void onTuple(Tuple input) {
      relay.process(input);
    }

    @Override
    protected void onViolation(Violation violation) {
      heard.get(violation.kind()).add(1);
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {
      Metronome.declare(declarer);
    }
  }
}
