package weir.probe;

/** Estimates how long an executor's queue would take, from one round to the next. */
final class QueueWatch {
  private final ExecutorMeter executor;
  private long executed;

  QueueWatch(ExecutorMeter executor) {
    this.executor = executor;
  }

  /** Returns that in rounds. It must be called once in each. */
  double measureWait() {
    long before = executed;
    executed = executor.totalExecuted();
    return (double) Math.max(0, executor.queueLength()) / Math.max(1, executed - before);
  }
}
