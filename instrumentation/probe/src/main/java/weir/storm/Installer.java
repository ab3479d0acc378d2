package weir.storm;

import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.storm.Config;
import org.apache.storm.DaemonConfig;
import org.apache.storm.generated.InvalidTopologyException;
import org.apache.storm.generated.SpoutSpec;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.nimbus.DefaultTopologyValidator;
import org.apache.storm.nimbus.ITopologyValidator;
import org.apache.storm.policy.IWaitStrategy.WaitSituation;
import org.apache.storm.utils.ReflectionUtils;
import org.apache.storm.utils.SimpleVersion;
import org.apache.storm.utils.Utils;
import org.apache.storm.utils.VersionInfo;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Puts the probe into each topology at submit, and adds spare tasks where asked. It is Nimbus's
 * topology validator because that alone sees a topology's own hooks and strategies in time to keep
 * them.
 */
public final class Installer implements ITopologyValidator {
  private static final Logger LOG = LoggerFactory.getLogger(Installer.class);

  private Map<String, Object> cluster;
  private ITopologyValidator delegate;

  @Override
  public void prepare(Map<String, Object> stormConf) {
    cluster = new HashMap<>(stormConf);
    String key = Settings.delegateOf(DaemonConfig.NIMBUS_TOPOLOGY_VALIDATOR);
    delegate =
        ReflectionUtils.newInstance(
            Settings.text(stormConf, key, DefaultTopologyValidator.class.getName()));
    delegate.prepare(stormConf);
  }

  @Override
  public void validate(String name, Map<String, Object> conf, StormTopology topology)
      throws InvalidTopologyException {
    delegate.validate(name, conf, topology);
    // Work on copies: after a fault of ours, the topology must go in exactly as it came.
    Submission draft = new Submission(name, topology.deepCopy(), new HashMap<>(conf), cluster);
    try {
      addProbe(draft);
      SpareTasks.add(draft);
      GivenSizes.apply(draft);
    } catch (RuntimeException | LinkageError failure) {
      LOG.warn("Weir left topology {} as it was submitted", name, failure);
      conf.put(
          Settings.NOTES,
          Collections.singletonList(
              "It has no probe or spare tasks, because adding them failed; see Nimbus's log."));
      return;
    }
    draft.notes.forEach(note -> LOG.info("Weir, topology {}: {}", name, note));
    conf.putAll(draft.own);
    conf.put(Settings.NOTES, draft.notes);
    topology.set_spouts(draft.topology.get_spouts());
    topology.set_bolts(draft.topology.get_bolts());
  }

  private void addProbe(Submission draft) {
    if ("false".equalsIgnoreCase(String.valueOf(draft.setting(Settings.ENABLED)))) {
      return;
    }
    if (runsOnAnotherStorm(draft.topology)) {
      draft.notes.add("It has no probe: its workers run another Storm version's class path.");
      return;
    }
    for (WaitSituation situation : WaitSituation.values()) {
      String key = TimedWait.keyFor(situation);
      wrap(draft.own, key, draft.setting(key), TimedWait.class);
    }
    String transport = Config.STORM_MESSAGING_TRANSPORT;
    wrap(draft.own, transport, draft.setting(transport), TimedTransport.class);
    for (SpoutSpec spout : draft.topology.get_spouts().values()) {
      Map<String, Object> settings = Submission.settingsOf(spout.get_common());
      String key = Config.TOPOLOGY_SPOUT_WAIT_STRATEGY;
      if (settings.get(key) != null) {
        wrap(settings, key, settings.get(key), TimedWait.class);
        Submission.store(spout.get_common(), settings);
      }
    }

    List<String> hooks = Submission.texts(draft.setting(Config.TOPOLOGY_AUTO_TASK_HOOKS));
    if (!hooks.contains(CountingHook.class.getName())) {
      hooks.add(CountingHook.class.getName());
    }
    draft.own.put(Config.TOPOLOGY_AUTO_TASK_HOOKS, hooks);
    // The sidecar listens where Nimbus's settings say, whatever a submitter asks for.
    draft.own.put(
        Settings.SOCKET, Settings.text(cluster, Settings.SOCKET, Settings.DEFAULT_SOCKET));
  }

  private static void wrap(Map<String, Object> conf, String key, Object present, Class<?> ours) {
    // Settings copied from a probed topology already name the delegate.
    if (present != null && !ours.getName().equals(present)) {
      conf.put(Settings.delegateOf(key), present);
    }
    conf.put(key, ours.getName());
  }

  /** Such a class path lacks extlib, and a missing hook class kills the worker. */
  private boolean runsOnAnotherStorm(StormTopology topology) {
    String version =
        topology.is_set_storm_version()
            ? topology.get_storm_version()
            : Settings.text(
                cluster, Config.SUPERVISOR_WORKER_DEFAULT_VERSION, VersionInfo.getVersion());
    List<String> ours = Collections.singletonList(Installer.class.getName());
    return !ours.equals(
        Utils.getCompatibleVersion(
            Utils.getConfiguredClasspathVersions(cluster, ours),
            new SimpleVersion(version),
            "classpath",
            ours));
  }
}
