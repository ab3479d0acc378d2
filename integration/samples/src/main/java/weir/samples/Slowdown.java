package weir.samples;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** A fault that sticks to one worker's process: a file named after its id holds a factor. */
final class Slowdown {
  private static final Slowdown NONE = new Slowdown();
  private static final Map<Path, Slowdown> BY_FOLDER = new ConcurrentHashMap<>();

  private volatile double factor = 1;

  private Slowdown() {}

  static Slowdown of(Map<String, Object> conf) {
    return Settings.dir(conf).map(d -> BY_FOLDER.computeIfAbsent(d, Slowdown::watch)).orElse(NONE);
  }

  private static Slowdown watch(Path dir) {
    Slowdown slowdown = new Slowdown();
    String pid = ManagementFactory.getRuntimeMXBean().getName().split("@")[0];
    Path file = dir.resolve("slow-" + pid + ".txt");
    Background.every(500, "slowdown", () -> slowdown.refresh(file));
    return slowdown;
  }

  private void refresh(Path file) throws IOException {
    factor = Files.exists(file) ? Double.parseDouble(TextFiles.read(file).trim()) : 1;
  }

  double factor() {
    return factor;
  }
}
