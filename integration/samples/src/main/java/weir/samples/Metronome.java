package weir.samples;

import java.io.IOException;
import java.io.Serializable;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Values;

/** Emits for each point of a grid, however late it is called, so that no delay goes uncounted. */
final class Metronome implements Serializable {
  private static final long serialVersionUID = 1;

  private final boolean fromEmit;
  private volatile long period;
  private transient volatile Pattern pattern;
  private transient SpoutOutputCollector collector;
  private transient Counter next;

  Metronome(long period, boolean fromEmit) {
    this.period = period;
    this.fromEmit = fromEmit;
  }

  void open(Map<String, Object> conf, SpoutOutputCollector out) {
    collector = out;
    pattern = new Pattern(1, 1);
    Settings.dir(conf)
        .ifPresent(dir -> Background.every(Recorder.PERIOD_MILLIS, "beat", () -> read(dir)));
  }

  private void read(Path dir) throws IOException {
    Path file = dir.resolve("beat.txt");
    if (Files.exists(file)) {
      String[] words = new String(Files.readAllBytes(file), StandardCharsets.UTF_8).split(" ");
      period = Long.parseLong(words[0]);
      pattern = new Pattern(Integer.parseInt(words[1]), Integer.parseInt(words[2].trim()));
    }
  }

  /** Starts the grid anew at the next call. */
  void restart() {
    next = null;
  }

  long untilDue(long now) {
    return next == null ? 0 : next.get() - now;
  }

  void emitDue(long now) {
    if (next == null) {
      next = new Counter();
      next.add(now);
    }
    for (Pattern each = pattern; next.get() - now <= 0; next.add(period)) {
      for (int n = 0; n < each.tuples; n++) {
        collector.emit(
            new Values(fromEmit ? System.nanoTime() : next.get(), each.payload), next.get());
      }
    }
  }

  static void declare(OutputFieldsDeclarer declarer) {
    declarer.declare(new Fields("release", "payload"));
  }

  private static final class Pattern {
    final int tuples;
    final List<String> payload;

    Pattern(int tuples, int strings) {
      this.tuples = tuples;
      payload = new ArrayList<>(Collections.nCopies(strings, "a short string"));
    }
  }
}
