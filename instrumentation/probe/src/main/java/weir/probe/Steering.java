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
    long serial = message.number(Proto.Steering.SERIAL);
    Steering steering = new Steering(serial, message.number(Proto.Steering.PROFILE) != 0);
    for (Fields grant : message.children(Proto.Steering.GRANTS)) {
      int task = (int) grant.number(Proto.Grant.FIRST_TASK);
      steering.shares.put(task, grant.number(Proto.Grant.SHARE) / 1e6);
      for (Fields terms : grant.children(Proto.Grant.TERMS)) {
        steering.contracts.put(task, contractOf(terms));
      }
    }
    for (Fields lanes : message.children(Proto.Steering.LANES)) {
      int firstTask = (int) lanes.number(Proto.Lanes.FIRST_TASK);
      int lastTask = (int) lanes.number(Proto.Lanes.LAST_TASK);
      int width = (int) lanes.number(Proto.Lanes.WIDTH);
      steering.activeTasks.add(
          new ActiveTasks(firstTask, lastTask, lanes.numbers(Proto.Lanes.ACTIVE), width));
    }
    for (Fields intake : message.children(Proto.Steering.INTAKES)) {
      int task = (int) intake.number(Proto.Intake.FIRST_TASK);
      steering.rates.put(task, intake.number(Proto.Intake.RATE));
      steering.inFlight.put(task, intake.number(Proto.Intake.IN_FLIGHT));
    }
    return steering;
  }

  private static TimingContract contractOf(Fields terms) {
    return new TimingContract(
        terms.number(Proto.Terms.PERIODIC) != 0,
        terms.number(Proto.Terms.PERIOD),
        terms.number(Proto.Terms.JITTER),
        terms.number(Proto.Terms.COST),
        terms.number(Proto.Terms.DEADLINE));
  }
}
