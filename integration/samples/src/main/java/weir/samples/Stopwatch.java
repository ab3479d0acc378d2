package weir.samples;

import java.util.Map;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.utils.TupleUtils;

/** One bolt task's own count of its tuples, and of the time it spends on them. */
final class Stopwatch {
  private final boolean timing;
  private final Gaps gaps;
  private final Counter executed = new Counter();
  private final Counter ticks = new Counter();
  private final Counter nanos = new Counter();

  Stopwatch(Map<String, Object> conf, TopologyContext context) {
    this(conf, context.getThisComponentId());
  }

  Stopwatch(Map<String, Object> conf, String component) {
    timing = Settings.timing(conf);
    gaps = Gaps.of(conf, component);
    Recorder.register(
        conf,
        report -> {
          report.addBolt(component, "executed", executed.get());
          report.addBolt(component, "ticks", ticks.get());
          report.addBolt(component, "nanos", nanos.get());
        });
  }

  long start() {
    return timing ? System.nanoTime() : 0;
  }

  void stop(long started, Tuple tuple) {
    if (TupleUtils.isTick(tuple)) {
      ticks.add(1);
      stop(started, 0);
    } else {
      stop(started, 1);
    }
  }

  void stop(long started, int tuples) {
    executed.add(tuples);
    if (gaps != null && tuples > 0) {
      gaps.finished();
    }
    if (timing) {
      nanos.add(System.nanoTime() - started);
    }
  }
}
