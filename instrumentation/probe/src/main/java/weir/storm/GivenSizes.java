package weir.storm;

import java.util.Map;
import java.util.TreeSet;
import org.apache.storm.Config;
import org.apache.storm.generated.ComponentCommon;
import org.apache.storm.generated.InvalidTopologyException;
import org.apache.storm.utils.ObjectReader;
import org.apache.storm.utils.WrappedInvalidTopologyException;

/** Takes components' executors from the submitter's settings, which Storm has no key for. */
final class GivenSizes {
  private GivenSizes() {}

  static void apply(Submission draft) throws InvalidTopologyException {
    for (String key : new TreeSet<>(draft.own.keySet())) {
      if (key.startsWith(Settings.EXECUTORS)) {
        resize(draft, key, SpareTasks.count(draft, key));
      }
    }
  }

  private static void resize(Submission draft, String key, int executors)
      throws InvalidTopologyException {
    String name = key.substring(Settings.EXECUTORS.length());
    ComponentCommon component;
    if (draft.topology.get_spouts().containsKey(name)) {
      component = draft.topology.get_spouts().get(name).get_common();
    } else if (draft.topology.get_bolts().containsKey(name)) {
      component = draft.topology.get_bolts().get(name).get_common();
    } else {
      throw new WrappedInvalidTopologyException(key + " names no spout or bolt");
    }
    if (executors == 0) {
      throw new WrappedInvalidTopologyException(key + " must be at least 1");
    }
    if (SpareRules.hasManagedState(draft.topology)) {
      throw new WrappedInvalidTopologyException(
          key + " is refused: a new task count would orphan the stored state");
    }
    component.set_parallelism_hint(executors);
    Map<String, Object> settings = Submission.settingsOf(component);
    Object tasks =
        settings.getOrDefault(Config.TOPOLOGY_TASKS, draft.setting(Config.TOPOLOGY_TASKS));
    if (ObjectReader.getInt(tasks, executors) < executors) {
      settings.put(Config.TOPOLOGY_TASKS, executors);
      Submission.store(component, settings);
    }
  }
}
