package weir.samples;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.LongFunction;
import java.util.function.Supplier;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.TopologyContext;

/** The running state of one {@link QueueSpout} task. */
final class QueueReader {
  private static final long RATES_PERIOD_MILLIS = 50;

  /** A message id, which carries the time of its emit so that nothing need be looked up. */
  private static final class Ticket {
    final long offset;
    final long emittedAt;

    Ticket(long offset, long emittedAt) {
      this.offset = offset;
      this.emittedAt = emittedAt;
    }
  }

  private final SpoutOutputCollector collector;
  private final LongFunction<List<Object>> payload;
  private final Partition partition;
  private final Supplier<Schedule> schedule;
  private final boolean unlimited;
  private final boolean timing;
  private final Gaps gaps;

  private final Counter emitted = new Counter();
  private final Counter acked = new Counter();
  private final Counter failed = new Counter();
  private final Histogram latency = new Histogram();

  /** As of the last look at the clock, which a spout with a backlog need not repeat. */
  private long offered;

  QueueReader(
      Map<String, Object> conf,
      TopologyContext context,
      SpoutOutputCollector collector,
      LongFunction<List<Object>> payload) {
    this.collector = collector;
    this.payload = payload;
    unlimited = Settings.unlimited(conf);
    timing = Settings.timing(conf);
    gaps = Gaps.of(conf, context.getThisComponentId());
    offered = unlimited ? Long.MAX_VALUE : 0;

    int index = context.getThisTaskIndex();
    int count = context.getComponentTasks(context.getThisComponentId()).size();
    Optional<Path> dir = Settings.dir(conf);
    if (dir.isPresent()) {
      RatesFile rates = new RatesFile(dir.get());
      PositionFile position = new PositionFile(dir.get(), index, count);
      Background.every(RATES_PERIOD_MILLIS, "queue-rates", rates::refresh);
      Background.every(Recorder.PERIOD_MILLIS, "queue-position", position::save);
      schedule = rates;
      partition = position.partition();
    } else {
      Schedule steady = Schedule.steady(Schedule.nowMicros(), Settings.rate(conf));
      schedule = () -> steady;
      partition = new Partition(index, count, 0);
    }
    // An endless backlog has no size to report.
    if (Settings.gauge(conf) && !unlimited) {
      context.registerGauge("backlog", this::backlog);
    }
    Recorder.register(conf, this::report);
  }

  /** Emits at most one tuple, since Storm checks max spout pending only between calls. */
  void emitNext() {
    long offset = partition.take(offered);
    if (offset == Partition.NONE) {
      offered = offeredNow();
      offset = partition.take(offered);
      if (offset == Partition.NONE) {
        return;
      }
    }
    List<Object> values = payload.apply(partition.sequence(offset));
    emitted.add(1);
    collector.emit(values, new Ticket(offset, timing ? System.nanoTime() : 0));
    if (gaps != null) {
      gaps.finished();
    }
  }

  void ack(Object id) {
    Ticket ticket = (Ticket) id;
    if (timing) {
      latency.record(System.nanoTime() - ticket.emittedAt);
    }
    acked.add(1);
    partition.ack(ticket.offset);
  }

  void fail(Object id) {
    failed.add(1);
    partition.fail(((Ticket) id).offset);
  }

  private long offeredNow() {
    return schedule.get().offered(Schedule.nowMicros());
  }

  private long backlog() {
    return partition.backlog(offeredNow());
  }

  private void report(Report report) {
    report.addSpout("emitted", emitted.get());
    report.addSpout("acked", acked.get());
    report.addSpout("failed", failed.get());
    report.addSpout("backlog", backlog());
    latency.addTo(report.latency);
  }
}
