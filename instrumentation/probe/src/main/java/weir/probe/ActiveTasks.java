package weir.probe;

import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;

/** The tasks of a shuffled stage that get its tuples, in turn. Any thread may use it. */
public final class ActiveTasks {
  final int firstTask;

  /** The executors that were asked for, which may be more than the stage has. */
  final int width;

  private final int lastTask;
  private final Integer[] active;

  /** It starts at random, so that replacing this object often does not favour the first task. */
  private final AtomicInteger turn = new AtomicInteger(ThreadLocalRandom.current().nextInt());

  ActiveTasks(int firstTask, int lastTask, List<Long> active, int width) {
    this.width = width;
    this.firstTask = firstTask;
    this.lastTask = lastTask;
    this.active = active.stream().map(Long::intValue).filter(this::covers).toArray(Integer[]::new);
  }

  private boolean covers(int task) {
    return task >= firstTask && task <= lastTask;
  }

  /** Puts an active task in the place of each of the stage's among a tuple's receivers. */
  public void redirect(List<Integer> receivers) {
    for (int i = 0; i < receivers.size() && active.length > 0; i++) {
      if (covers(receivers.get(i))) {
        receivers.set(i, active[Math.floorMod(turn.getAndIncrement(), active.length)]);
      }
    }
  }

  boolean parks(int task) {
    return covers(task) && active.length > 0 && !Arrays.asList(active).contains(task);
  }
}
