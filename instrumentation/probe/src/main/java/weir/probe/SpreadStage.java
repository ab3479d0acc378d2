package weir.probe;

/**
 * A stage that has executors in extra workers. Its first tasks are for the base workers. The rest
 * are in equal runs, one for each extra worker.
 */
public final class SpreadStage {
  public final int firstTask;
  public final int lastTask;

  /** The last of the tasks that always have a place. */
  final int lastBaseTask;

  private final int tasksPerWorker;

  /** The base workers must be left at least one task. */
  public SpreadStage(int firstTask, int lastTask, int extraWorkers, int tasksPerWorker) {
    this.firstTask = firstTask;
    this.lastTask = lastTask;
    this.tasksPerWorker = tasksPerWorker;
    lastBaseTask = lastTask - extraWorkers * tasksPerWorker;
    if (tasksPerWorker < 1 || lastBaseTask < firstTask) {
      throw new IllegalArgumentException("the stage has too few tasks for its extra workers");
    }
  }

  int tasks() {
    return lastTask - firstTask + 1;
  }

  boolean covers(int task) {
    return task >= firstTask && task <= lastTask;
  }

  /** Returns the number of the extra worker that a task is for, from 1, or else 0. */
  public int extraWorkerOf(int task) {
    return covers(task) && task > lastBaseTask ? (task - lastBaseTask - 1) / tasksPerWorker + 1 : 0;
  }
}
