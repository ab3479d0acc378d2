package weir.samples;

import java.util.Map;
import org.apache.storm.Config;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.thrift.TException;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;
import org.apache.storm.utils.TupleUtils;

/**
 * Sums by key over a sliding window. Any executor of the first stage may sum a part of a pane, so
 * that stage is shuffled; the second is keyed, and puts windows together from panes.
 */
public final class PanedWindow {
  private PanedWindow() {}

  public static void main(String[] args) throws TException {
    Launcher.main(args, "panes", PanedWindow::define);
  }

  static StormTopology define(Flags flags, Config conf) {
    Launcher.configureQueue(flags, conf);
    int length = flags.count("--window-seconds", 1).orElse(60);
    int slide = flags.count("--slide-seconds", 1).orElse(5);
    int seconds = Panes.length(length, slide);
    PaneBolt first =
        new PaneBolt(
            seconds, flags.count("--keys", 1).orElse(100), flags.nanos("--pane-wait").orElse(0L));
    Size panes = Size.from(flags, "panes");
    Size windows = Size.from(flags, "windows");

    TopologyBuilder builder = new TopologyBuilder();
    builder.setSpout("source", new NumberSpout());
    panes.setTasks(
        builder
            .setBolt("panes", first, panes.executors())
            .shuffleGrouping("source")
            .addConfiguration(Config.TOPOLOGY_TICK_TUPLE_FREQ_SECS, 1));
    windows.setTasks(
        builder
            .setBolt("windows", new JoinBolt(seconds, length, slide), windows.executors())
            .fieldsGrouping("panes", new Fields("key"))
            .addConfiguration(Config.TOPOLOGY_TICK_TUPLE_FREQ_SECS, 1));
    return builder.createTopology();
  }

  private static long now() {
    return System.currentTimeMillis() / 1000;
  }

  /** Hands on each pane's sums once it has ended. A parked executor does so on its next tick. */
  private static final class PaneBolt extends TimedBolt {
    private static final long serialVersionUID = 1;

    private final int seconds;
    private final int keys;
    private final long waitNanos;
    private transient Panes panes;
    private transient Waiter waiter;

    PaneBolt(int seconds, int keys, long waitNanos) {
      this.seconds = seconds;
      this.keys = keys;
      this.waitNanos = waitNanos;
    }

    @Override
    void open(Map<String, Object> conf, TopologyContext context) {
      panes = new Panes();
      waiter = new Waiter();
    }

    @Override
    void process(Tuple tuple, OutputCollector out) {
      if (TupleUtils.isTick(tuple)) {
        panes
            .takeBefore(now() / seconds)
            .forEach((pane, sums) -> sums.forEach((k, sum) -> out.emit(new Values(k, pane, sum))));
        return;
      }
      waiter.await(waitNanos);
      panes.add(now() / seconds, tuple.getLong(0) % keys, tuple.getLong(0));
      out.ack(tuple);
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {
      declarer.declare(new Fields("key", "pane", "sum"));
    }
  }

  private static final class JoinBolt extends TimedBolt {
    private static final long serialVersionUID = 1;

    /** The seconds that a pane's parts are waited for. */
    private static final int LATENESS = 2;

    private final int seconds;
    private final int length;
    private final int slide;
    private transient Panes panes;
    private long end;

    JoinBolt(int seconds, int length, int slide) {
      this.seconds = seconds;
      this.length = length;
      this.slide = slide;
    }

    @Override
    void open(Map<String, Object> conf, TopologyContext context) {
      panes = new Panes();
      end = (now() / slide + 1) * slide;
    }

    @Override
    void process(Tuple tuple, OutputCollector out) {
      if (!TupleUtils.isTick(tuple)) {
        panes.add(tuple.getLong(1), tuple.getLong(0), tuple.getLong(2));
        out.ack(tuple);
      }
      for (; end + LATENESS <= now(); end += slide) {
        long first = (end - length) / seconds;
        panes.takeBefore(first);
        panes.window(first, end / seconds).forEach((k, sum) -> out.emit(new Values(k, end, sum)));
      }
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {
      declarer.declare(new Fields("key", "end", "sum"));
    }
  }
}
