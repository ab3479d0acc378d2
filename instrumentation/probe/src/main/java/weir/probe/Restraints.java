package weir.probe;

import java.util.Arrays;
import java.util.Collection;

/** Keeps a worker to the widths and intakes that it is told. It is for the reporter's thread. */
final class Restraints {
  private static final Lanes[] NONE = {};

  private final Collection<ExecutorMeter> executors;
  private volatile Lanes[] lanes = NONE;

  Restraints(Collection<ExecutorMeter> executors) {
    this.executors = executors;
  }

  /** Any thread may ask. */
  Lanes[] lanes() {
    return lanes;
  }

  /** Without steering, all is lifted. The valves are null if the engine offers none. */
  void keep(Steering steering, Valves valves) {
    Lanes[] latest = steering == null ? NONE : steering.lanes.toArray(NONE);
    lanes = latest;
    for (ExecutorMeter executor : executors) {
      int task = executor.firstTask();
      executor.park(Arrays.stream(latest).anyMatch(stage -> stage.parks(task)));
      long rate = steering == null ? 0 : steering.rates.getOrDefault(task, 0L);
      long inFlight = steering == null ? 0 : steering.inFlight.getOrDefault(task, 0L);
      Gate gate = executor.gate();
      if (gate == null && rate + inFlight > 0) {
        gate = new Gate();
      }
      if (gate != null && valves != null && executor.isRunning()) {
        if (valves.fit(task, gate, inFlight)) {
          gate.set(rate, inFlight);
          executor.passThrough(gate);
        }
      }
    }
  }
}
