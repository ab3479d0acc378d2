package weir.probe;

import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** What the sidecar wants of a worker's executors, which it names by their first tasks. */
final class Steering {
  final long serial;
  final boolean profile;
  final Map<Integer, Double> shares = new HashMap<>();
  final Map<Integer, TimingContract> contracts = new HashMap<>();
  final List<ActiveTasks> activeTasks = new ArrayList<>();
  final Map<Integer, Long> rates = new HashMap<>();
  final Map<Integer, Long> inFlight = new HashMap<>();

  Steering(long serial, boolean profile) {
    this.serial = serial;
    this.profile = profile;
  }

  static Steering of(Fields message) throws IOException {
    Steering steering = new Steering(message.number(1), message.number(2) != 0);
    for (Fields grant : message.children(3)) {
      int task = (int) grant.number(1);
      steering.shares.put(task, grant.number(2) / 1e6);
      for (Fields t : grant.children(3)) {
        steering.contracts.put(
            task, new TimingContract(t.number(1) != 0, t.number(2), t.number(3), t.number(4), t.number(5)));
      }
    }
    for (Fields stage : message.children(4)) {
      steering.activeTasks.add(new ActiveTasks((int) stage.number(1), (int) stage.number(2), stage.numbers(3)));
    }
    for (Fields intake : message.children(5)) {
      steering.rates.put((int) intake.number(1), intake.number(2));
      steering.inFlight.put((int) intake.number(1), intake.number(3));
    }
    return steering;
  }
}
