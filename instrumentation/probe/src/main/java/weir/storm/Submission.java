package weir.storm;

import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.storm.generated.ComponentCommon;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.utils.Utils;

/** A topology on its way into Nimbus, with the settings that it will run under. */
final class Submission {
  final String name;
  final StormTopology topology;

  /** The submitter's settings. Changes to them are stored with the topology. */
  final Map<String, Object> own;

  final Map<String, Object> cluster;
  final List<String> notes = new ArrayList<>();

  Submission(
      String name, StormTopology topology, Map<String, Object> own, Map<String, Object> cluster) {
    this.name = name;
    this.topology = topology;
    this.own = own;
    this.cluster = cluster;
  }

  Object setting(String key) {
    return own.containsKey(key) ? own.get(key) : cluster.get(key);
  }

  /** Returns a component's own setting, or else the topology's. */
  Object inherited(Map<String, Object> componentSettings, String key) {
    return componentSettings.getOrDefault(key, setting(key));
  }

  /** Reads a list, or one value that stands for a list of one. */
  static List<String> texts(Object value) {
    List<String> texts = new ArrayList<>();
    if (value instanceof Collection) {
      ((Collection<?>) value).forEach(item -> texts.add(String.valueOf(item)));
    } else if (value != null) {
      texts.add(value.toString());
    }
    return texts;
  }

  static Map<String, Object> settingsOf(ComponentCommon component) {
    Map<String, Object> settings = Utils.parseJson(component.get_json_conf());
    return settings == null ? new LinkedHashMap<>() : new LinkedHashMap<>(settings);
  }

  static void store(ComponentCommon component, Map<String, Object> settings) {
    // Storm's JSON library differs between versions, but in each a parsed object prints as JSON.
    Map<String, Object> json = Utils.parseJson("{}");
    json.putAll(settings);
    component.set_json_conf(json.toString());
  }
}
