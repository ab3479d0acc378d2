package weir.samples;

import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.Map;
import java.util.Optional;

/** The topology settings through which the samples' components are configured. */
final class Settings {
  /** The folder that holds the queue and the figures. */
  static final String DIR = "samples.dir";

  /** Tuples per second when there is no folder. */
  static final String RATE = "samples.rate";

  /** Whether every tuple is due at once. */
  static final String UNLIMITED = "samples.unlimited";

  /** Whether the spout registers its backlog gauge. */
  static final String GAUGE = "samples.gauge";

  /** Whether execute() and the latency are timed. */
  static final String TIMING = "samples.timing";

  /** The component in whose output gaps are counted. */
  static final String GAPS = "samples.gaps";

  static final double DEFAULT_RATE = 100;

  private Settings() {}

  static Optional<Path> dir(Map<String, Object> conf) {
    return Optional.ofNullable((String) conf.get(DIR)).map(Paths::get);
  }

  static double rate(Map<String, Object> conf) {
    return ((Number) conf.getOrDefault(RATE, DEFAULT_RATE)).doubleValue();
  }

  static boolean unlimited(Map<String, Object> conf) {
    return (Boolean) conf.getOrDefault(UNLIMITED, false);
  }

  static boolean gauge(Map<String, Object> conf) {
    return (Boolean) conf.getOrDefault(GAUGE, true);
  }

  static boolean timing(Map<String, Object> conf) {
    return (Boolean) conf.getOrDefault(TIMING, true);
  }
}
