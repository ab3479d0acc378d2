package weir.storm;

import java.util.Map;

/** The probe's keys in storm.yaml and in a topology's settings. */
final class Settings {
  static final String ENABLED = "weir.probe.enabled";
  static final String RESTART = "weir.probe.restart";
  static final String SOCKET = "weir.probe.socket";
  static final String DEFAULT_SOCKET = "/run/weir/probe.sock";
  static final String BACKLOG_GAUGE = "weir.backlog.gauge";
  static final String DEFAULT_BACKLOG_GAUGE = "backlog";

  /** The installer sets this in Nimbus: new topologies need no jar on the supervisors. */
  static final String SHIPS = "weir.probe.ships";

  /**
   * Where a topology's workers get the probe's classes: the key of a blob, or after "weir attach"
   * the topology's jar. Without it they come from each supervisor's extlib.
   */
  static final String SOURCE = "weir.probe.source";

  static final String SPARE_TASKS = "weir.spare.tasks";
  static final String SPARE_EXECUTORS = "weir.spare.executors";
  static final String SPARE_ACKERS = "weir.spare.ackers";
  static final String SPARE_TOPOLOGIES = "weir.spare.topologies";
  static final String SPARE_COMPONENTS = "weir.spare.components";

  /** The bolts that were given spare executors at submit. */
  static final String SPARE_STARTED = "weir.spare.started";

  static final String EXTRA_WORKERS = "weir.elastic.workers";

  /** The installer sets this: the tasks that each spread stage has for each extra worker. */
  static final String SPREAD_STAGES = "weir.elastic.stages";

  /** The same for keyed stages, whose tasks there get a place only if the sidecar asks for that. */
  static final String KEYED_STAGES = "weir.elastic.keyed";

  /** With a component's name after it, the executors that it is to have. */
  static final String EXECUTORS = "weir.executors.";

  /** The sidecar sets this whenever it overrides settings. */
  static final String REVISION = "weir.settings.revision";

  /** What was done at submit, as sentences that the sidecar shows to the operator. */
  static final String NOTES = "weir.notes";

  private Settings() {}

  /** Returns the key that holds the class which Weir's own took the place of. */
  static String delegateOf(String key) {
    return "weir.delegate." + key;
  }

  static String text(Map<String, Object> conf, String key, String fallback) {
    Object value = conf.get(key);
    return value == null ? fallback : value.toString();
  }
}
