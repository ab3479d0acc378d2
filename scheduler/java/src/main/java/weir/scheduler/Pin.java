package weir.scheduler;

import java.util.HashMap;
import java.util.Map;
import org.apache.storm.generated.ComponentCommon;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.scheduler.SupervisorDetails;
import org.apache.storm.utils.Utils;

/** The hosts that an executor may have: one by name, those with a label, or both. */
final class Pin {
  private static final String PREFIX = "weir.rt.";

  private final Object host;
  private final Object label;

  Pin(Object host, Object label) {
    this.host = host;
    this.label = label;
  }

  /** Returns those that components declare. It reads only JSON, and none of a tenant's objects. */
  static Map<String, Pin> declaredIn(StormTopology topology) {
    Map<String, Pin> pins = new HashMap<>();
    topology.get_spouts().forEach((name, spout) -> add(pins, name, spout.get_common()));
    topology.get_bolts().forEach((name, bolt) -> add(pins, name, bolt.get_common()));
    return pins;
  }

  private static void add(Map<String, Pin> pins, String name, ComponentCommon component) {
    String json = component.get_json_conf();
    if (json != null && json.contains(PREFIX)) {
      Map<String, Object> settings = Utils.parseJson(json);
      Pin pin = new Pin(settings.get(PREFIX + "node"), settings.get(PREFIX + "label"));
      if (pin.host != null || pin.label != null) {
        pins.put(name, pin);
      }
    }
  }

  static Map<String, String> labelsOf(SupervisorDetails supervisor) {
    Map<String, String> labels = new HashMap<>();
    if (supervisor.getSchedulerMeta() instanceof Map) {
      ((Map<?, ?>) supervisor.getSchedulerMeta())
          .forEach((key, value) -> labels.put(String.valueOf(key), String.valueOf(value)));
    }
    return labels;
  }

  boolean allows(SupervisorDetails supervisor) {
    return (host == null || host.toString().equals(supervisor.getHost()))
        && (label == null
            || labelsOf(supervisor).entrySet().stream()
                .anyMatch(own -> label.toString().equals(own.getKey() + "=" + own.getValue())));
  }

  @Override
  public String toString() {
    return (host == null ? "a host" : "host " + host) + (label == null ? "" : " with " + label);
  }
}
