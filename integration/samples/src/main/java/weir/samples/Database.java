package weir.samples;

import java.util.Map;
import java.util.function.IntSupplier;
import org.apache.storm.task.TopologyContext;

/** Stands in for a database that may slow down as more executors share it. */
final class Database {
  private final Waiter waiter = new Waiter();
  private final long nanos;
  private final double contention;
  private final IntSupplier executors;
  private final Slowdown slowdown;

  Database(long nanos, double contention, Map<String, Object> conf, TopologyContext context) {
    this.nanos = nanos;
    this.contention = contention;
    executors = contention == 0 ? () -> 1 : ExecutorCount.of(conf, context);
    slowdown = Slowdown.of(conf);
  }

  void query() {
    double shared = 1 + contention * (executors.getAsInt() - 1);
    waiter.await(Math.round(nanos * shared * slowdown.factor()));
  }
}
