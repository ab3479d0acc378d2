package weir.heron;

import java.util.Map;

/** A spout's limit on tuples in flight, which Heron reads from its settings in each round. */
final class PendingLimit {
  private static final String KEY = "topology.max.spout.pending";

  private final Object own;
  private final long ownNumber;
  private final boolean acked;

  /** Zero is for the topology's own. */
  private volatile long wanted;

  private volatile long inForce;
  private volatile Map<String, Object> appliedTo;

  PendingLimit(Map<String, Object> conf) {
    own = conf.get(KEY);
    ownNumber = own == null ? Long.MAX_VALUE : Long.parseLong(own.toString());
    acked =
        "ATLEAST_ONCE".equals(String.valueOf(conf.get("topology.reliability.mode")))
            || "true".equals(String.valueOf(conf.get("topology.acking")));
    appliedTo = conf;
  }

  /** Tells whether the spout has such a limit. Any thread may ask. */
  boolean want(long inFlight) {
    wanted = own == null || !acked ? 0 : Math.min(inFlight, Integer.MAX_VALUE);
    return own != null && acked;
  }

  /** For the instance's thread, as the settings are a plain map. */
  void applyTo(Map<String, Object> conf) {
    long next = wanted;
    if (own != null && (next != inForce || conf != appliedTo)) {
      conf.put(KEY, next == 0 ? own : Long.toString(next));
      inForce = next;
      appliedTo = conf;
    }
  }

  boolean isReachedBy(long inFlight) {
    return acked && inFlight >= (inForce == 0 ? ownNumber : inForce);
  }
}
