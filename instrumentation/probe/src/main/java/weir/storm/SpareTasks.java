package weir.storm;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.storm.Config;
import org.apache.storm.DaemonConfig;
import org.apache.storm.generated.ComponentCommon;
import org.apache.storm.generated.InvalidTopologyException;
import org.apache.storm.utils.ObjectReader;
import org.apache.storm.utils.WrappedInvalidTopologyException;

/**
 * Raises task counts at submit, the only time that Storm allows it, and starts spare executors. For
 * a topology that has not opted in, it only notes what it would do.
 */
final class SpareTasks {
  static final int MAX_TASKS = 4096;

  private final Submission draft;
  private final boolean preview;

  /** Each key opts in separately: asking for spare ackers, or for none, asks for nothing else. */
  private SpareTasks(Submission draft, String key) {
    this.draft = draft;
    preview =
        !draft.own.containsKey(key)
            && Submission.texts(draft.cluster.get(Settings.SPARE_TOPOLOGIES)).stream()
                .noneMatch(glob -> matches(glob, draft.name));
  }

  static void add(Submission draft) throws InvalidTopologyException {
    int tasks = count(draft, Settings.SPARE_TASKS);
    int ackers = count(draft, Settings.SPARE_ACKERS);
    int executors = count(draft, Settings.SPARE_EXECUTORS);
    // Settings may have been copied from another topology.
    draft.own.replace(Settings.SPARE_STARTED, new ArrayList<>());
    if (tasks == 0 && ackers == 0 && executors == 0) {
      return;
    }
    if (SpareRules.hasManagedState(draft.topology)) {
      draft.notes.add("It gets no spare tasks: a new task count would orphan its stored state.");
      return;
    }
    // First, as a bolt with spare tasks would pass for one with its own count.
    if (executors > 0) {
      new SpareTasks(draft, Settings.SPARE_EXECUTORS).addExecutors(executors);
    }
    if (tasks > 0) {
      new SpareTasks(draft, Settings.SPARE_TASKS).addToComponents(tasks);
    }
    new SpareTasks(draft, Settings.SPARE_ACKERS).addAckers(ackers);
  }

  private void addExecutors(int wanted) throws InvalidTopologyException {
    if (!ProbeClasses.isAdded(draft)) {
      draft.notes.add("It gets no spare executors: only the probe can park them.");
      return;
    }
    List<String> named = Submission.texts(draft.setting(Settings.SPARE_COMPONENTS));
    List<String> started = new ArrayList<>();
    new TreeMap<>(draft.topology.get_bolts())
        .forEach(
            (name, bolt) -> {
              String objection =
                  isResourceAware()
                      ? "the resource-aware scheduler would reserve CPU and memory for each"
                      : SpareRules.objection(draft, name, bolt);
              if (objection == null || named.contains(name)) {
                started.add(name);
              } else {
                note(name, "no spare executors: " + objection);
              }
            });
    int allowed = ExecutorQuota.fit(draft, started, wanted);
    if (allowed < wanted) {
      draft.notes.add(
          "Spare executors stop at "
              + allowed
              + " for each bolt, because of "
              + DaemonConfig.NIMBUS_EXECUTORS_PER_TOPOLOGY
              + ".");
    }
    for (String name : started) {
      start(name, draft.topology.get_bolts().get(name).get_common(), allowed);
    }
    if (!preview) {
      draft.own.put(Settings.SPARE_STARTED, started);
    }
  }

  private void start(String name, ComponentCommon bolt, int wanted) {
    Map<String, Object> settings = Submission.settingsOf(bolt);
    Object ceiling = draft.inherited(settings, Config.TOPOLOGY_MAX_TASK_PARALLELISM);
    int executors = Math.min(wanted, ObjectReader.getInt(ceiling, wanted));
    if (settings.get(Settings.SPARE_EXECUTORS) instanceof Number) {
      executors = Math.min(executors, ((Number) settings.get(Settings.SPARE_EXECUTORS)).intValue());
    }
    int present = Math.max(1, bolt.get_parallelism_hint());
    if (draft.inherited(settings, Config.TOPOLOGY_TASKS) != null) {
      raise(name, bolt, executors);
    }
    if (executors > present) {
      note(name, executors + " executors in place of " + present);
      if (!preview) {
        bolt.set_parallelism_hint(executors);
      }
    }
  }

  private void addToComponents(int tasks) {
    List<String> named = Submission.texts(draft.setting(Settings.SPARE_COMPONENTS));
    for (String name : Submission.texts(draft.own.get(Settings.SPARE_COMPONENTS))) {
      if (!draft.topology.get_spouts().containsKey(name)
          && !draft.topology.get_bolts().containsKey(name)) {
        draft.notes.add(Settings.SPARE_COMPONENTS + " names " + name + ", which it does not have.");
      }
    }
    new TreeMap<>(draft.topology.get_spouts())
        .forEach(
            (name, spout) -> {
              if (named.contains(name)) {
                raise(name, spout.get_common(), tasks);
              }
            });
    new TreeMap<>(draft.topology.get_bolts())
        .forEach(
            (name, bolt) -> {
              String objection =
                  named.contains(name) ? null : SpareRules.objection(draft, name, bolt);
              if (objection == null) {
                raise(name, bolt.get_common(), tasks);
              } else {
                note(name, "no spare tasks: " + objection);
              }
            });
  }

  private void raise(String name, ComponentCommon component, int wanted) {
    Map<String, Object> settings = Submission.settingsOf(component);
    int hint = Math.max(1, component.get_parallelism_hint());
    int present = ObjectReader.getInt(draft.inherited(settings, Config.TOPOLOGY_TASKS), hint);
    Object ceiling = draft.inherited(settings, Config.TOPOLOGY_MAX_TASK_PARALLELISM);
    int tasks = Math.min(wanted, ObjectReader.getInt(ceiling, wanted));
    if (tasks > present) {
      note(name, tasks + " tasks in place of " + present);
      if (!preview) {
        settings.put(Config.TOPOLOGY_TASKS, tasks);
        Submission.store(component, settings);
      }
    }
  }

  private void addAckers(int wanted) {
    Object own = draft.setting(Config.TOPOLOGY_ACKER_EXECUTORS);
    int workers = ObjectReader.getInt(draft.setting(Config.TOPOLOGY_WORKERS), 1);
    int present = ObjectReader.getInt(own, workers);
    if (wanted <= present) {
      return;
    }
    if (own != null) {
      note("__acker", "no spare tasks: it has its own count");
    } else if (isResourceAware()) {
      note("__acker", "no spare tasks: the resource-aware scheduler sizes it");
    } else {
      note("__acker", wanted + " tasks in place of " + present);
      if (!preview) {
        draft.own.put(Config.TOPOLOGY_ACKER_EXECUTORS, wanted);
      }
    }
  }

  private boolean isResourceAware() {
    return Settings.text(draft.cluster, DaemonConfig.STORM_SCHEDULER, "")
        .endsWith("ResourceAwareScheduler");
  }

  private void note(String component, String what) {
    draft.notes.add(
        preview
            ? "Preview: " + component + " would get " + what + "."
            : "At submit, " + component + " got " + what + ".");
  }

  /** A submitter can fix a bad value at once; an operator's must not stop every submit. */
  static int count(Submission draft, String key) throws InvalidTopologyException {
    Object value = draft.setting(key);
    if (value == null) {
      return 0;
    }
    String text = value.toString().trim();
    if (text.matches("\\d{1,4}") && Integer.parseInt(text) <= MAX_TASKS) {
      return Integer.parseInt(text);
    }
    String fault = key + " must be a whole number from 0 to " + MAX_TASKS + ", not " + value;
    if (draft.own.containsKey(key)) {
      throw new WrappedInvalidTopologyException(fault);
    }
    draft.notes.add("Ignored in Nimbus's storm.yaml: " + fault + ".");
    return 0;
  }

  private static boolean matches(String glob, String name) {
    return name.matches(
        Arrays.stream(glob.split(""))
            .map(c -> c.equals("*") ? ".*" : c.equals("?") ? "." : Pattern.quote(c))
            .collect(Collectors.joining()));
  }
}
