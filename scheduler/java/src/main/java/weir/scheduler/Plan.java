package weir.scheduler;

import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import org.apache.storm.utils.Utils;

/** Where the sidecar wants one topology's executors, or how many extra workers. */
final class Plan {
  static final Plan NONE = new Plan(false, false);

  private static final int VERSION = 1;

  /** Hosts by first task. */
  final NavigableMap<Integer, String> hosts = new TreeMap<>();

  /** Whether executors wait for a lost host, in place of running elsewhere. */
  final boolean fixed;

  /** Whether it says anything of hosts. */
  final boolean places;

  /** The keyed stages that are to have executors in new extra workers. */
  final Set<String> stateless = new HashSet<>();

  private int extraWorkers;

  /** The request for extra workers ends then, in milliseconds since 1970. */
  private long until;

  private Plan(boolean places, boolean fixed) {
    this.places = places;
    this.fixed = fixed;
  }

  /**
   * Returns the extra workers that are asked for, or else those that there are. A request expires,
   * since a worker that was emptied for it does not stay so for ever.
   */
  int extraWorkers(int present, long nowMillis) {
    return nowMillis < until ? extraWorkers : present;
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
      Plan plan = new Plan(true, Boolean.TRUE.equals(fields.get("fixed")));
      ((Map<?, ?>) fields.get("tasks"))
          .forEach((task, host) -> plan.hosts.put(Integer.valueOf((String) task), (String) host));
      plans.put((String) topology.getKey(), plan);
    }
    Map<?, ?> requests = (Map<?, ?>) all.getOrDefault("extra_workers", Collections.emptyMap());
    for (Map.Entry<?, ?> topology : requests.entrySet()) {
      Map<?, ?> fields = (Map<?, ?>) topology.getValue();
      Plan plan = plans.computeIfAbsent((String) topology.getKey(), id -> new Plan(false, false));
      plan.extraWorkers = ((Number) fields.get("count")).intValue();
      plan.until = ((Number) fields.get("until")).longValue();
      if (fields.get("stateless") != null) {
        ((Collection<?>) fields.get("stateless"))
            .forEach(name -> plan.stateless.add((String) name));
      }
    }
    return plans;
  }
}
