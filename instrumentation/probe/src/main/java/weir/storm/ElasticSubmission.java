package weir.storm;

import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.storm.Config;
import org.apache.storm.DaemonConfig;
import org.apache.storm.generated.Bolt;
import org.apache.storm.generated.ComponentCommon;
import org.apache.storm.generated.Grouping;
import org.apache.storm.generated.InvalidTopologyException;
import org.apache.storm.generated.NullStruct;
import org.apache.storm.utils.ObjectReader;
import org.apache.storm.utils.WrappedInvalidTopologyException;

/**
 * Prepares a topology for extra workers, at submit. One step comes before its spares, one after.
 */
final class ElasticSubmission {
  private static final int MAX_WORKERS = 64;

  /** Without weir.spare.executors, each worker gets at least so many of each stage. */
  private static final int USUAL_EXECUTORS = 4;

  private static final String SCHEDULER = "weir.scheduler.PinningScheduler";

  private final Submission draft;
  private final int baseWorkers;
  private final int extraWorkers;
  private final KeyedSubmission keyedStages;

  /** The executors that each bolt was submitted with. */
  private final Map<String, Integer> submitted = new HashMap<>();

  private ElasticSubmission(Submission draft, int extraWorkers) {
    this.draft = draft;
    this.extraWorkers = extraWorkers;
    baseWorkers = Math.max(1, ObjectReader.getInt(draft.setting(Config.TOPOLOGY_WORKERS), 1));
    keyedStages = new KeyedSubmission(draft, baseWorkers, extraWorkers);
    draft.topology.get_bolts().forEach((name, bolt) -> submitted.put(name, executorsOf(bolt)));
  }

  /** Asks for spare executors. It returns null for a topology that gets no extra workers. */
  static ElasticSubmission begin(Submission draft) throws InvalidTopologyException {
    // Settings may have been copied from another topology.
    draft.own.remove(Settings.SPREAD_STAGES);
    draft.own.remove(Settings.KEYED_STAGES);
    String key = Settings.EXTRA_WORKERS;
    int workers = draft.own.containsKey(key) ? SpareTasks.count(draft, key) : 0;
    if (workers > MAX_WORKERS) {
      throw new WrappedInvalidTopologyException(
          key + " must be at most " + MAX_WORKERS + ", not " + workers);
    }
    if (workers == 0) {
      return null;
    }
    String obstacle = obstacle(draft);
    if (obstacle != null) {
      draft.notes.add("It gets no extra workers: " + obstacle + ".");
      return null;
    }
    ElasticSubmission elastic = new ElasticSubmission(draft, workers);
    int spares = SpareTasks.count(draft, Settings.SPARE_EXECUTORS);
    draft.own.put(Settings.SPARE_EXECUTORS, spares > 0 ? spares : elastic.usualSpares());
    return elastic;
  }

  private static String obstacle(Submission draft) {
    String scheduler = Settings.text(draft.cluster, DaemonConfig.STORM_SCHEDULER, "");
    String delegate =
        Settings.text(draft.cluster, Settings.delegateOf(DaemonConfig.STORM_SCHEDULER), "");
    if (scheduler.endsWith("ResourceAwareScheduler")
        || delegate.endsWith("ResourceAwareScheduler")) {
      return "the resource-aware scheduler places all of a topology's executors or none";
    }
    if (!scheduler.equals(SCHEDULER)) {
      return "Nimbus does not use Weir's scheduler";
    }
    if (!ProbeClasses.isAdded(draft)) {
      return "only the probe can route tuples to them";
    }
    if (SpareRules.hasManagedState(draft.topology)) {
      return "its checkpoints must reach every task";
    }
    return ProbeClasses.hasRealtimeComponents(draft.topology)
        ? "its real-time components are placed by their timing"
        : null;
  }

  private int usualSpares() {
    int widest = submitted.isEmpty() ? 1 : Collections.max(submitted.values());
    int each = Math.max(USUAL_EXECUTORS, (widest + baseWorkers - 1) / baseWorkers);
    return Math.min(SpareTasks.MAX_TASKS, each * (baseWorkers + extraWorkers));
  }

  /** Chooses the stages to spread, once the bolts have their spare executors. */
  void finish() {
    List<String> started = Submission.texts(draft.own.get(Settings.SPARE_STARTED));
    Map<String, Integer> spread = new TreeMap<>();
    Map<String, Integer> keyed = new TreeMap<>();
    new TreeMap<>(draft.topology.get_bolts())
        .forEach(
            (name, bolt) -> {
              String objection =
                  started.contains(name) ? objection(name, bolt) : "it has no spare executors";
              if (objection == null && KeyedSubmission.isKeyed(bolt)) {
                keyed.put(name, keyedStages.addTasks(name, bolt, tasksOf(bolt)));
              } else if (objection == null) {
                spread.put(name, spread(name, bolt));
              } else {
                draft.notes.add(name + " stays in the base workers: " + objection + ".");
                startEveryTask(name, bolt, started);
              }
            });
    draft.own.put(Settings.SPARE_STARTED, started);
    if (spread.isEmpty() && keyed.isEmpty()) {
      draft.notes.add("It gets no extra workers: none of its stages can be spread.");
    } else {
      draft.own.put(Settings.EXTRA_WORKERS, extraWorkers);
      draft.own.put(Settings.SPREAD_STAGES, spread);
      draft.own.put(Settings.KEYED_STAGES, keyed);
    }
  }

  private String objection(String name, Bolt bolt) {
    Map<?, Grouping> inputs = bolt.get_common().get_inputs();
    boolean shuffled =
        !inputs.isEmpty()
            && inputs.values().stream()
                .allMatch(input -> input.is_set_shuffle() || input.is_set_none());
    if (!shuffled && !KeyedSubmission.isKeyed(bolt)) {
      return "it is not fed by plain shuffles alone, or by fields groupings alone";
    }
    String holds = SpareRules.whyItHoldsTuples(draft, bolt);
    if (holds != null) {
      return holds;
    }
    if (executorsOf(bolt) != tasksOf(bolt)) {
      return "it does not have an executor for each task";
    }
    if (!shuffled) {
      return keyedStages.objection(bolt, tasksOf(bolt));
    }
    return perWorker(name, bolt) < 1 ? Settings.SPARE_EXECUTORS + " is too low to divide" : null;
  }

  /** The base workers never have fewer executors than were submitted. */
  private int perWorker(String name, Bolt bolt) {
    int all = executorsOf(bolt);
    return Math.min(all / (baseWorkers + extraWorkers), (all - submitted.get(name)) / extraWorkers);
  }

  private int spread(String name, Bolt bolt) {
    int each = perWorker(name, bolt);
    int base = executorsOf(bolt) - each * extraWorkers;
    draft.notes.add(
        name
            + " has "
            + base
            + " executors in the base workers, and "
            + each
            + " in each extra one.");
    // The probe picks the task. Storm's load-aware shuffle would log an error for each without a
    // place.
    bolt.get_common().get_inputs().replaceAll((stream, shuffle) -> Grouping.none(new NullStruct()));
    return each;
  }

  /** A keyed stage with an executor for each task never needs a resize. */
  private void startEveryTask(String name, Bolt bolt, List<String> started) {
    ComponentCommon common = bolt.get_common();
    boolean keyed = common.get_inputs().values().stream().anyMatch(KeyedSubmission::isByFields);
    boolean mayRaise =
        draft.cluster.get(DaemonConfig.NIMBUS_EXECUTORS_PER_TOPOLOGY) == null
            && !draft.own.containsKey(Settings.EXECUTORS + name);
    if (keyed && mayRaise && tasksOf(bolt) > executorsOf(bolt)) {
      common.set_parallelism_hint(tasksOf(bolt));
      draft.notes.add("At submit, " + name + " got an executor for each of its tasks.");
      if (!started.contains(name)) {
        started.add(name);
      }
    }
  }

  private int executorsOf(Bolt bolt) {
    return Math.min(Math.max(1, bolt.get_common().get_parallelism_hint()), tasksOf(bolt));
  }

  private int tasksOf(Bolt bolt) {
    Map<String, Object> own = Submission.settingsOf(bolt.get_common());
    int hint = Math.max(1, bolt.get_common().get_parallelism_hint());
    int tasks = ObjectReader.getInt(draft.inherited(own, Config.TOPOLOGY_TASKS), hint);
    Object ceiling = draft.inherited(own, Config.TOPOLOGY_MAX_TASK_PARALLELISM);
    return Math.min(tasks, ObjectReader.getInt(ceiling, tasks));
  }
}
