package weir.storm;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.apache.storm.Config;
import org.apache.storm.DaemonConfig;
import org.apache.storm.generated.Bolt;
import org.apache.storm.generated.ComponentCommon;
import org.apache.storm.generated.Grouping;
import org.apache.storm.utils.ObjectReader;

/**
 * Gives a keyed stage tasks for the extra workers, at submit. Only the sidecar knows whether the
 * stage is stateless, so these come on top of its own, and have no place until it asks for them.
 */
final class KeyedSubmission {
  /** It bounds the table of key groups. */
  private static final int MAX_TASKS = 1024;

  private final Submission draft;
  private final int baseWorkers;
  private final int extraWorkers;

  KeyedSubmission(Submission draft, int baseWorkers, int extraWorkers) {
    this.draft = draft;
    this.baseWorkers = baseWorkers;
    this.extraWorkers = extraWorkers;
  }

  static boolean isByFields(Grouping grouping) {
    return grouping.is_set_fields() && !grouping.get_fields().isEmpty();
  }

  static boolean isKeyed(Bolt bolt) {
    Map<?, Grouping> inputs = bolt.get_common().get_inputs();
    return !inputs.isEmpty() && inputs.values().stream().allMatch(KeyedSubmission::isByFields);
  }

  /** Returns why a keyed stage with an executor for each of its tasks gets no more, or null. */
  String objection(Bolt bolt, int tasks) {
    if (draft.cluster.get(DaemonConfig.NIMBUS_EXECUTORS_PER_TOPOLOGY) != null) {
      return DaemonConfig.NIMBUS_EXECUTORS_PER_TOPOLOGY + " is set";
    }
    String timed = upstreamOnTimer(bolt);
    if (timed != null) {
      return timed + ", which comes before it, may emit while the spouts are closed";
    }
    return perWorker(bolt, tasks) < 1 ? "it may have no more tasks" : null;
  }

  /** Adds the tasks, and returns how many each extra worker has. */
  int addTasks(String name, Bolt bolt, int tasks) {
    int each = perWorker(bolt, tasks);
    int all = tasks + each * extraWorkers;
    ComponentCommon common = bolt.get_common();
    Map<String, Object> settings = Submission.settingsOf(common);
    settings.put(Config.TOPOLOGY_TASKS, all);
    Submission.store(common, settings);
    common.set_parallelism_hint(all);
    draft.notes.add(
        name
            + " has "
            + tasks
            + " executors in the base workers, and if it is listed under stateless, "
            + each
            + " in each extra one.");
    return each;
  }

  /** As many as in a base worker, so that even executors make even workers. */
  private int perWorker(Bolt bolt, int tasks) {
    Map<String, Object> settings = Submission.settingsOf(bolt.get_common());
    Object ceiling = draft.inherited(settings, Config.TOPOLOGY_MAX_TASK_PARALLELISM);
    int most = Math.min(MAX_TASKS, ObjectReader.getInt(ceiling, MAX_TASKS));
    return Math.min(Math.max(1, tasks / baseWorkers), (most - tasks) / extraWorkers);
  }

  /** Returns a bolt before this one that has ticks or windows, which no barrier stops, or null. */
  private String upstreamOnTimer(Bolt bolt) {
    Set<String> seen = new HashSet<>();
    Deque<Bolt> left = new ArrayDeque<>();
    for (Bolt next = bolt; next != null; next = left.poll()) {
      for (String name : sendersOf(next)) {
        Bolt sender = draft.topology.get_bolts().get(name);
        if (sender != null && seen.add(name)) {
          if (SpareRules.whyItHoldsTuples(draft, sender) != null) {
            return name;
          }
          left.add(sender);
        }
      }
    }
    return null;
  }

  private static Set<String> sendersOf(Bolt bolt) {
    Set<String> names = new HashSet<>();
    bolt.get_common().get_inputs().keySet().forEach(input -> names.add(input.get_componentId()));
    return names;
  }
}
