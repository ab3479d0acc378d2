package weir.samples;

import java.util.Collections;
import java.util.List;
import org.apache.storm.Config;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.testing.TestWordSpout;
import org.apache.storm.thrift.TException;
import org.apache.storm.topology.BoltDeclarer;
import org.apache.storm.topology.IRichSpout;
import org.apache.storm.topology.TopologyBuilder;

/** A spout and a chain of shuffled bolts, each of a kind and cost given on the command line. */
public final class Pipeline {
  /** A stateful bolt's acks wait for the next checkpoint. */
  private static final int CHECKPOINT_MILLIS = 200;

  private Pipeline() {}

  public static void main(String[] args) throws TException {
    Launcher.main(args, "pipeline", Pipeline::define);
  }

  static StormTopology define(Flags flags, Config conf) {
    Launcher.configureQueue(flags, conf);
    conf.put(Config.TOPOLOGY_STATE_CHECKPOINT_INTERVAL, CHECKPOINT_MILLIS);
    flags.count("--receive-buffer", 2).ifPresent(size -> setReceiveBuffer(conf, size));
    if (flags.isSet("--own-hooks")) {
      conf.put(Config.TOPOLOGY_AUTO_TASK_HOOKS, Collections.singletonList(OwnHook.class.getName()));
      conf.put(Config.TOPOLOGY_SPOUT_WAIT_STRATEGY, OwnWaitStrategy.class.getName());
      conf.put(Config.TOPOLOGY_BOLT_WAIT_STRATEGY, OwnWaitStrategy.class.getName());
      conf.put(Config.TOPOLOGY_BACKPRESSURE_WAIT_STRATEGY, OwnWaitStrategy.class.getName());
    }
    List<String> stages = flags.all("--stage");
    if (stages.isEmpty()) {
      throw new IllegalArgumentException(
          "give at least one --stage NAME:KIND:COST[:EXECUTORS[:TASKS]]");
    }

    TopologyBuilder builder = new TopologyBuilder();
    String upstream = "source";
    Size source = Size.from(flags, upstream);
    source.setTasks(builder.setSpout(upstream, spout(flags), source.executors()));
    for (int i = 0; i < stages.size(); i++) {
      Stage stage = Stage.parse(stages.get(i), i == stages.size() - 1);
      stage.size().setTasks(add(builder, stage).shuffleGrouping(upstream));
      upstream = stage.name();
    }
    return builder.createTopology();
  }

  private static IRichSpout spout(Flags flags) {
    if (flags.isSet("--sleeping-source")) {
      return new TestWordSpout();
    }
    return new NumberSpout(costOf(flags, "--source-wait"), costOf(flags, "--source-cpu"));
  }

  private static long costOf(Flags flags, String name) {
    return flags.text(name).map(text -> Flags.parseNanos(name, text)).orElse(0L);
  }

  private static void setReceiveBuffer(Config conf, int size) {
    if (Integer.bitCount(size) != 1) {
      throw new IllegalArgumentException("--receive-buffer: expected a power of 2, not " + size);
    }
    conf.put(Config.TOPOLOGY_EXECUTOR_RECEIVE_BUFFER_SIZE, size);
  }

  private static BoltDeclarer add(TopologyBuilder builder, Stage stage) {
    String name = stage.name();
    int executors = stage.size().executors();
    switch (stage.kind()) {
      case ASYNC:
        return builder.setBolt(name, new AsyncBolt(stage), executors);
      case WINDOW:
        return builder.setBolt(name, new WindowBolt(stage), executors);
      case STATE:
        return builder.setBolt(name, new StateBolt(stage), executors);
      case SHELL:
        return builder.setBolt(name, new ScriptBolt(stage), executors);
      case BATCH:
      case TIMER:
        return builder.setBolt(name, new FlushingBolt(stage), executors);
      default:
        return builder.setBolt(name, new WorkBolt(stage), executors);
    }
  }
}
