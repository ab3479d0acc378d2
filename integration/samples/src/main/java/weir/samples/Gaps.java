package weir.samples;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

/** Counts the pauses in which no task of one component, in this JVM, finished a tuple. */
final class Gaps {
  /** Shorter pauses are not counted. */
  private static final long LEAST_MILLIS = 10;

  private static final Map<Object, Gaps> BY_DIR = new ConcurrentHashMap<>();

  private final AtomicLong last = new AtomicLong();

  /** By their length in nanoseconds, in whole milliseconds. */
  private final Map<Long, Long> counts = new ConcurrentHashMap<>();

  private Gaps() {}

  /** Returns null unless the topology's settings name this component. */
  static Gaps of(Map<String, Object> conf, String component) {
    if (!component.equals(conf.get(Settings.GAPS))) {
      return null;
    }
    return BY_DIR.computeIfAbsent(
        Settings.dir(conf),
        dir -> {
          Gaps gaps = new Gaps();
          Recorder.register(conf, report -> report.gaps.putAll(gaps.counts));
          return gaps;
        });
  }

  void finished() {
    long now = System.nanoTime();
    long before = last.getAndSet(now);
    long millis = TimeUnit.NANOSECONDS.toMillis(now - before);
    if (before != 0 && millis >= LEAST_MILLIS) {
      counts.merge(TimeUnit.MILLISECONDS.toNanos(millis), 1L, Long::sum);
    }
  }
}
