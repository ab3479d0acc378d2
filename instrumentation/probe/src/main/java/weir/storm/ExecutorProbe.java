package weir.storm;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import weir.probe.ExecutorMeter;

/**
 * The state that the wait strategies and hooks of one executor share. Storm builds them on one
 * thread, in this order: the strategy for input, the one for backpressure, then each task's hooks.
 */
final class ExecutorProbe {
  private static final ThreadLocal<ExecutorProbe> BEING_BUILT = new ThreadLocal<>();

  final ExecutorMeter meter = new ExecutorMeter();
  final List<Integer> tasks = new CopyOnWriteArrayList<>();
  final SpoutGate gate = new SpoutGate(meter, tasks);
  private boolean hasBackpressureStrategy;

  static ExecutorProbe forInputStrategy() {
    ExecutorProbe probe = new ExecutorProbe();
    BEING_BUILT.set(probe);
    return probe;
  }

  /** Returns null for the strategies that queues and connections share. */
  static ExecutorProbe forBackpressureStrategy() {
    ExecutorProbe probe = BEING_BUILT.get();
    if (probe == null || probe.hasBackpressureStrategy) {
      return null;
    }
    probe.hasBackpressureStrategy = true;
    probe.meter.seesAllWaits();
    return probe;
  }

  /** Without the strategies, an executor's tuples are still counted. */
  static ExecutorProbe forFirstHook() {
    ExecutorProbe probe = BEING_BUILT.get();
    BEING_BUILT.remove();
    return probe == null ? new ExecutorProbe() : probe;
  }
}
