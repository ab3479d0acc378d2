package weir.scheduler;

import java.util.HashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.apache.storm.utils.Utils;

/** Where the sidecar wants one topology's executors. */
final class Plan {
  static final Plan NONE = new Plan(false);

  private static final int VERSION = 1;

  /** Hosts by first task. */
  final NavigableMap<Integer, String> hosts = new TreeMap<>();

  /** Whether executors wait for a lost host, in place of running elsewhere. */
  final boolean fixed;

  private Plan(boolean fixed) {
    this.fixed = fixed;
  }

  /** Returns the plans by topology id, or throws if the text is not of this version. */
  static Map<String, Plan> parse(String json) {
    Map<String, Object> all = Utils.parseJson(json);
    if (((Number) all.get("version")).intValue() != VERSION) {
      throw new IllegalArgumentException("it is of version " + all.get("version"));
    }
    Map<String, Plan> plans = new HashMap<>();
    for (Map.Entry<?, ?> topology : ((Map<?, ?>) all.get("topologies")).entrySet()) {
      Map<?, ?> fields = (Map<?, ?>) topology.getValue();
      Plan plan = new Plan(Boolean.TRUE.equals(fields.get("fixed")));
      ((Map<?, ?>) fields.get("tasks"))
          .forEach((task, host) -> plan.hosts.put(Integer.valueOf((String) task), (String) host));
      plans.put((String) topology.getKey(), plan);
    }
    return plans;
  }
}
