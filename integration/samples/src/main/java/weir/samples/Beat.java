package weir.samples;

import java.util.List;
import org.apache.storm.Config;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.thrift.TException;
import org.apache.storm.topology.ComponentConfigurationDeclarer;
import org.apache.storm.topology.TopologyBuilder;

/**
 * A spout on a grid, and a chain of bolts that compute. The last times each tuple from its release.
 * It is plain Storm, unless it is asked to be made of Weir's real-time components.
 */
public final class Beat {
  private Beat() {}

  public static void main(String[] args) throws TException {
    Launcher.main(args, "beat", Beat::define);
  }

  static StormTopology define(Flags flags, Config conf) {
    long period = flags.nanos("--period").orElse(10_000_000L);
    long work = flags.nanos("--work").orElse(200_000L);
    int bolts = flags.count("--bolts", 1).orElse(3);
    Metronome metronome = new Metronome(period, flags.isSet("--from-emit"));
    RealtimeBeat realtime =
        flags.isSet("--realtime") ? new RealtimeBeat(flags, period, work) : null;
    List<String> pins = flags.all("--pin");

    TopologyBuilder builder = new TopologyBuilder();
    String upstream = "beat";
    pin(
        pins,
        0,
        builder.setSpout(
            upstream, realtime == null ? new BeatSpout(metronome) : realtime.spout(metronome)));
    for (int n = 1; n <= bolts; n++) {
      Relay relay = new Relay(work, n == bolts);
      String name = "step-" + n;
      pin(
          pins,
          n,
          builder
              .setBolt(name, realtime == null ? new BeatBolt(relay) : realtime.bolt(relay))
              .shuffleGrouping(upstream));
      upstream = name;
    }
    return builder.createTopology();
  }

  /** The last pin given is for the rest of the chain too. */
  private static void pin(List<String> pins, int n, ComponentConfigurationDeclarer<?> component) {
    if (!pins.isEmpty()) {
      String pin = pins.get(Math.min(n, pins.size() - 1));
      component.addConfiguration(pin.contains("=") ? "weir.rt.label" : "weir.rt.node", pin);
    }
  }
}
