package weir.samples;

import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.Optional;
import java.util.function.BiFunction;
import org.apache.storm.Config;
import org.apache.storm.StormSubmitter;
import org.apache.storm.generated.AlreadyAliveException;
import org.apache.storm.generated.AuthorizationException;
import org.apache.storm.generated.InvalidTopologyException;
import org.apache.storm.generated.StormTopology;

/** The main method that the samples share, with their common flags. */
final class Launcher {
  private Launcher() {}

  static void main(
      String[] args, String defaultName, BiFunction<Flags, Config, StormTopology> definition)
      throws AlreadyAliveException, AuthorizationException, InvalidTopologyException {
    String name;
    Config conf;
    StormTopology topology;
    try {
      Flags flags = new Flags(args);
      name = flags.text("--name").orElse(defaultName);
      conf = commonSettings(flags);
      topology = definition.apply(flags, conf);
      flags.rejectUnknown();
    } catch (IllegalArgumentException e) {
      System.err.println(defaultName + ": " + e.getMessage());
      System.exit(2);
      return;
    }
    StormSubmitter.submitTopology(name, conf, topology);
    System.out.println("Submitted " + name);
  }

  private static Config commonSettings(Flags flags) {
    Config conf = new Config();
    conf.setNumWorkers(flags.count("--workers", 1).orElse(1));
    flags.count("--ackers", 0).ifPresent(conf::setNumAckers);
    conf.setMaxSpoutPending(flags.count("--max-pending", 1).orElse(500));
    conf.put(Settings.TIMING, !flags.isSet("--no-timing"));
    Optional<Path> dir = flags.text("--dir").map(text -> Paths.get(text).toAbsolutePath());
    if (dir.isPresent()) {
      if (!Files.isDirectory(dir.get())) {
        throw new IllegalArgumentException("--dir: " + dir.get() + " is not a folder");
      }
      conf.put(Settings.DIR, dir.get().toString());
    }
    return conf;
  }

  /** Reads the flags of a {@link QueueSpout}. */
  static void configureQueue(Flags flags, Config conf) {
    boolean unlimited = flags.isSet("--unlimited");
    Optional<Double> rate = flags.number("--rate");
    if (rate.isPresent() && (unlimited || conf.containsKey(Settings.DIR))) {
      throw new IllegalArgumentException(
          "--rate contradicts --unlimited and --dir, each of which sets the load itself");
    }
    rate.ifPresent(value -> conf.put(Settings.RATE, value));
    conf.put(Settings.UNLIMITED, unlimited);
    conf.put(Settings.GAUGE, !flags.isSet("--no-gauge"));
  }
}
