package weir.storm;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.storm.DaemonConfig;
import org.apache.storm.generated.InvalidTopologyException;
import org.apache.storm.utils.ObjectReader;

/** Nimbus's limit on the executors of a topology's own spouts and bolts, checked at submit. */
final class ExecutorQuota {
  private ExecutorQuota() {}

  /** Returns the most executors, up to those wanted, to which all these bolts can be raised. */
  static int fit(Submission draft, List<String> bolts, int wanted) throws InvalidTopologyException {
    Object quota = draft.cluster.get(DaemonConfig.NIMBUS_EXECUTORS_PER_TOPOLOGY);
    if (quota == null || bolts.isEmpty()) {
      return wanted;
    }
    int each = wanted;
    while (each > 1 && total(draft, bolts, each) > ObjectReader.getInt(quota)) {
      each--;
    }
    return each;
  }

  private static int total(Submission draft, List<String> raised, int each)
      throws InvalidTopologyException {
    Map<String, Integer> hints = new HashMap<>();
    draft
        .topology
        .get_spouts()
        .forEach((name, spout) -> hints.put(name, spout.get_common().get_parallelism_hint()));
    draft
        .topology
        .get_bolts()
        .forEach((name, bolt) -> hints.put(name, bolt.get_common().get_parallelism_hint()));
    int total = 0;
    for (Map.Entry<String, Integer> hint : hints.entrySet()) {
      String given = Settings.EXECUTORS + hint.getKey();
      if (draft.own.containsKey(given)) {
        total += SpareTasks.count(draft, given);
      } else {
        total += Math.max(hint.getValue(), raised.contains(hint.getKey()) ? each : 1);
      }
    }
    return total;
  }
}
