package weir.samples;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;

/**
 * Writes a worker's figures to the folder four times a second. Each JVM has a file of its own, so
 * the sum over all files survives restarts.
 */
final class Recorder {
  static final long PERIOD_MILLIS = 250;

  private static final String JVM = UUID.randomUUID().toString();
  private static final Map<Path, Recorder> BY_DIR = new ConcurrentHashMap<>();

  private final List<Consumer<Report>> sources = new CopyOnWriteArrayList<>();
  private final Path path;

  private Recorder(Path dir) {
    path = dir.resolve("figures-" + JVM + ".json");
  }

  /** Asks {@code source} to add to every report, if the topology has a folder. */
  static void register(Map<String, Object> conf, Consumer<Report> source) {
    Settings.dir(conf)
        .ifPresent(dir -> BY_DIR.computeIfAbsent(dir, Recorder::start).sources.add(source));
  }

  private static Recorder start(Path dir) {
    Recorder recorder = new Recorder(dir);
    Background.every(PERIOD_MILLIS, "figures", recorder::write);
    return recorder;
  }

  private void write() throws IOException {
    long micros = Schedule.nowMicros();
    Report report = new Report();
    sources.forEach(source -> source.accept(report));
    replace(path, report.toJson(micros));
  }

  /** Replaces a file in one step, so that no reader sees half of it. */
  static void replace(Path path, String text) throws IOException {
    Path draft = Paths.get(path + "." + JVM + ".tmp");
    TextFiles.write(draft, text);
    Files.move(draft, path, StandardCopyOption.ATOMIC_MOVE);
  }
}
