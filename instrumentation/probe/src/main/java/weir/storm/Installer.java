package weir.storm;

import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.storm.Config;
import org.apache.storm.DaemonConfig;
import org.apache.storm.generated.InvalidTopologyException;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.nimbus.DefaultTopologyValidator;
import org.apache.storm.nimbus.ITopologyValidator;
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
  private ProbeDelivery delivery;

  /** Nimbus calls this one. */
  public Installer() {}

  Installer(ProbeDelivery delivery) {
    this.delivery = delivery;
  }

  @Override
  public void prepare(Map<String, Object> stormConf) {
    cluster = new HashMap<>(stormConf);
    String key = Settings.delegateOf(DaemonConfig.NIMBUS_TOPOLOGY_VALIDATOR);
    delegate =
        ReflectionUtils.newInstance(
            Settings.text(stormConf, key, DefaultTopologyValidator.class.getName()));
    delegate.prepare(stormConf);
    if (delivery == null) {
      delivery = ProbeDelivery.inNimbus(cluster);
    }
    // These are Nimbus's live settings, from which "weir doctor" and an undo learn of it.
    stormConf.put(Settings.SHIPS, true);
  }

  @Override
  public void validate(String name, Map<String, Object> conf, StormTopology topology)
      throws InvalidTopologyException {
    delegate.validate(name, conf, topology);
    // Work on copies: after a fault of ours, the topology must go in exactly as it came.
    Submission draft = new Submission(name, topology.deepCopy(), new HashMap<>(conf), cluster);
    try {
      addProbe(draft);
      ElasticSubmission elastic = ElasticSubmission.begin(draft);
      SpareTasks.add(draft);
      GivenSizes.apply(draft);
      if (elastic != null) {
        elastic.finish();
      }
    } catch (RuntimeException | LinkageError failure) {
      LOG.warn("Weir left topology {} as it was submitted", name, failure);
      conf.remove(Settings.SPREAD_STAGES);
      conf.remove(Settings.KEYED_STAGES);
      conf.put(
          Settings.NOTES,
          Collections.singletonList(
              "It has no probe or spare tasks, because adding them failed; see Nimbus's log."));
      return;
    }
    draft.notes.forEach(note -> LOG.info("Weir, topology {}: {}", name, note));
    conf.keySet().retainAll(draft.own.keySet());
    conf.putAll(draft.own);
    conf.put(Settings.NOTES, draft.notes);
    topology.set_spouts(draft.topology.get_spouts());
    topology.set_bolts(draft.topology.get_bolts());
  }

  private void addProbe(Submission draft) {
    // Settings copied from a probed topology name classes and a blob that this one may not get.
    ProbeClasses.remove(draft);
    ProbeDelivery.remove(draft);

    boolean wanted = !"false".equalsIgnoreCase(String.valueOf(draft.setting(Settings.ENABLED)));
    if (wanted && runsOnAnotherStorm(draft.topology)) {
      draft.notes.add("It has no probe: its workers run another Storm version's class path.");
      wanted = false;
    }
    boolean realtime = ProbeClasses.hasRealtimeComponents(draft.topology);
    if (!wanted && !realtime) {
      return;
    }
    String obstacle = delivery.add(draft);
    if (obstacle == null && wanted) {
      ProbeClasses.add(draft);
    } else if (obstacle != null) {
      draft.notes.add("It has no probe: " + obstacle + ".");
      if (realtime) {
        draft.notes.add(
            "Its real-time components need weir-storm.jar in each supervisor's extlib.");
      }
    }
  }

  /** The probe may not link against that version, which would kill the worker. */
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
