package weir.storm;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.storm.Config;
import org.apache.storm.generated.Bolt;
import org.apache.storm.generated.ComponentObject;
import org.apache.storm.generated.SpoutSpec;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.policy.IWaitStrategy.WaitSituation;

/**
 * Names the probe's classes in a topology's settings. A worker that cannot load one of them dies,
 * so they go in only once the jar is sure to reach it.
 */
final class ProbeClasses {
  private static final String HOOKS = Config.TOPOLOGY_AUTO_TASK_HOOKS;
  private static final String SPOUT_WAIT = Config.TOPOLOGY_SPOUT_WAIT_STRATEGY;
  private static final String REALTIME_PACKAGE = "weir.rt.";

  private ProbeClasses() {}

  static void add(Submission draft) {
    wrappers().forEach((key, ours) -> wrap(draft.own, key, draft.setting(key), ours));
    for (SpoutSpec spout : draft.topology.get_spouts().values()) {
      Map<String, Object> settings = Submission.settingsOf(spout.get_common());
      if (settings.get(SPOUT_WAIT) != null) {
        wrap(settings, SPOUT_WAIT, settings.get(SPOUT_WAIT), TimedWait.class);
        Submission.store(spout.get_common(), settings);
      }
    }

    List<String> hooks = Submission.texts(draft.setting(HOOKS));
    if (!hooks.contains(CountingHook.class.getName())) {
      hooks.add(CountingHook.class.getName());
    }
    draft.own.put(HOOKS, hooks);
    // The sidecar listens where Nimbus's settings say, whatever a submitter asks for.
    draft.own.put(
        Settings.SOCKET, Settings.text(draft.cluster, Settings.SOCKET, Settings.DEFAULT_SOCKET));
  }

  static boolean isAdded(Submission draft) {
    return Submission.texts(draft.setting(HOOKS)).contains(CountingHook.class.getName());
  }

  static void remove(Submission draft) {
    wrappers().forEach((key, ours) -> unwrap(draft.own, key, ours));
    for (SpoutSpec spout : draft.topology.get_spouts().values()) {
      Map<String, Object> settings = Submission.settingsOf(spout.get_common());
      if (unwrap(settings, SPOUT_WAIT, TimedWait.class)) {
        Submission.store(spout.get_common(), settings);
      }
    }
    List<String> hooks = Submission.texts(draft.own.get(HOOKS));
    if (hooks.removeIf(CountingHook.class.getName()::equals)) {
      draft.own.put(HOOKS, hooks);
    }
  }

  /** Such spouts and bolts need the jar with or without the probe. */
  static boolean hasRealtimeComponents(StormTopology topology) {
    return Stream.concat(
            topology.get_spouts().values().stream().map(SpoutSpec::get_spout_object),
            topology.get_bolts().values().stream().map(Bolt::get_bolt_object))
        .anyMatch(ProbeClasses::isRealtime);
  }

  private static boolean isRealtime(ComponentObject object) {
    return SpareRules.holds(object, REALTIME_PACKAGE)
        || object.is_set_java_object()
            && object.get_java_object().get_full_class_name().startsWith(REALTIME_PACKAGE);
  }

  private static Map<String, Class<?>> wrappers() {
    Map<String, Class<?>> wrappers = new HashMap<>();
    for (WaitSituation situation : WaitSituation.values()) {
      wrappers.put(TimedWait.keyFor(situation), TimedWait.class);
    }
    wrappers.put(Config.STORM_MESSAGING_TRANSPORT, TimedTransport.class);
    return wrappers;
  }

  private static void wrap(Map<String, Object> conf, String key, Object present, Class<?> ours) {
    if (present != null && !ours.getName().equals(present)) {
      conf.put(Settings.delegateOf(key), present);
    }
    conf.put(key, ours.getName());
  }

  private static boolean unwrap(Map<String, Object> conf, String key, Class<?> ours) {
    if (!ours.getName().equals(conf.get(key))) {
      return false;
    }
    Object delegate = conf.remove(Settings.delegateOf(key));
    if (delegate == null) {
      conf.remove(key);
    } else {
      conf.put(key, delegate);
    }
    return true;
  }
}
