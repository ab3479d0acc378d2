package weir.storm;

import java.nio.charset.StandardCharsets;
import java.util.Map;
import org.apache.storm.Config;
import org.apache.storm.generated.Bolt;
import org.apache.storm.generated.ComponentCommon;
import org.apache.storm.generated.ComponentObject;
import org.apache.storm.generated.Grouping;
import org.apache.storm.generated.StormTopology;

/**
 * Where more tasks could change a topology's results. Each task is another instance: it splits
 * windows and buffers, ends a singleton, repeats a spout's input or the work on a tick, or starts a
 * process.
 */
final class SpareRules {
  private SpareRules() {}

  /** Storm keys such state by task id, and any new task renumbers the others. */
  static boolean hasManagedState(StormTopology topology) {
    return topology.get_bolts().values().stream()
        .map(Bolt::get_bolt_object)
        .anyMatch(bolt -> holds(bolt, "org.apache.storm.topology.StatefulBoltExecutor"));
  }

  /** Returns why a bolt gets no spare tasks unless it is named, or null if it may. */
  static String objection(Submission draft, String name, Bolt bolt) {
    ComponentCommon common = bolt.get_common();
    ComponentObject object = bolt.get_bolt_object();
    Map<String, Object> settings = Submission.settingsOf(common);
    String holdsTuples = whyItHoldsTuples(draft, bolt);
    if (holdsTuples != null) {
      return holdsTuples;
    }
    if (object.is_set_shell() || holds(object, "org.apache.storm.task.ShellBolt")) {
      return "each task would start a process";
    }
    if (settings.get(Config.TOPOLOGY_TASKS) != null
        || draft.setting(Config.TOPOLOGY_TASKS) != null) {
      return "it has its own task count";
    }
    if (common.get_inputs().keySet().stream()
        .allMatch(input -> input.get_componentId().startsWith("__"))) {
      return "it has no input, so each task would repeat its output";
    }
    for (Grouping grouping : common.get_inputs().values()) {
      String kind = unsafeKind(grouping);
      if (kind != null) {
        return "it is fed by " + kind + " grouping";
      }
    }
    if (common.get_parallelism_hint() <= 1 && isSink(draft.topology, name)) {
      return "it is a sink with one executor, which may have to be the only one";
    }
    return null;
  }

  /** Returns why each task of a bolt may gather tuples of its own, or null. */
  static String whyItHoldsTuples(Submission draft, Bolt bolt) {
    ComponentObject object = bolt.get_bolt_object();
    Map<String, Object> settings = Submission.settingsOf(bolt.get_common());
    if (holds(object, "org.apache.storm.trident.topology.TridentBoltExecutor")) {
      return "it is part of Trident";
    }
    if (holds(object, "org.apache.storm.topology.WindowedBoltExecutor")
        || settings.keySet().stream().anyMatch(key -> key.startsWith("topology.bolts.window."))) {
      return "its windows would be split";
    }
    // Set for the whole topology, ticks reach every bolt, and nothing tells which act on them.
    return draft.inherited(settings, Config.TOPOLOGY_TICK_TUPLE_FREQ_SECS) == null
        ? null
        : "it takes ticks, and each task would act on every one";
  }

  private static String unsafeKind(Grouping grouping) {
    if (grouping.is_set_fields()) {
      return grouping.get_fields().isEmpty() ? "a global" : null;
    }
    if (grouping.is_set_all()) {
      return "an all";
    }
    if (grouping.is_set_direct()) {
      return "a direct";
    }
    return grouping.is_set_custom_object() || grouping.is_set_custom_serialized()
        ? "a custom"
        : null;
  }

  private static boolean isSink(StormTopology topology, String name) {
    return topology.get_bolts().values().stream()
        .flatMap(bolt -> bolt.get_common().get_inputs().keySet().stream())
        .noneMatch(input -> input.get_componentId().equals(name));
  }

  /**
   * Java's serial form spells out the name of every class and superclass in it. Searching for one
   * tells enough; deserializing would run a tenant's code in Nimbus.
   */
  static boolean holds(ComponentObject object, String className) {
    return object.is_set_serialized_java()
        && new String(object.get_serialized_java(), StandardCharsets.ISO_8859_1)
            .contains(className);
  }
}
