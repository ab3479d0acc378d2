package weir.rt;

import java.io.Serializable;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import weir.probe.TimingContract;

/** What a component declares of each of its executors. Each method returns a changed copy. */
public final class Timing implements Serializable {
  private static final long serialVersionUID = 1;
  private static final String PREFIX = "weir.rt.";
  private static final Duration LONGEST = Duration.ofHours(24);
  private static final int HIGHEST_PRIORITY = 99;

  /** By key, less the prefix: a Duration, an Integer or a String. */
  private final LinkedHashMap<String, Serializable> values;

  private Timing(Map<String, Serializable> values) {
    this.values = new LinkedHashMap<>(values);
  }

  private static Timing released(String pattern) {
    return new Timing(new LinkedHashMap<>()).with("release", pattern);
  }

  /** A spout that is released on a grid, without drift. */
  public static Timing periodic(Duration period) {
    return released("periodic").withTime("period", period);
  }

  /** A spout or bolt that keeps a minimum gap between its tuples. */
  public static Timing sporadic(Duration leastGap) {
    return released("sporadic").withTime("period", leastGap);
  }

  /** A bolt that takes its tuples as they come, at the rate of the stages before it. */
  public static Timing onArrival() {
    return released("sporadic");
  }

  /** Background work, which has neither a priority nor a deadline. */
  public static Timing aperiodic() {
    return released("aperiodic");
  }

  /** Work at any rate that has a priority for a budget of CPU time in each period. */
  public static Timing aperiodic(Duration budget, Duration period) {
    Timing timing = aperiodic().withTime("budget", budget).withTime("period", period);
    if (budget.compareTo(period) > 0) {
      throw new IllegalArgumentException("the budget is longer than its period");
    }
    return timing;
  }

  /** The most CPU time that a release takes. Without it there is no priority. */
  public Timing cost(Duration cost) {
    return withTime("cost", cost);
  }

  /** A spout's from release to ack, by default its period. A bolt's is for its own work. */
  public Timing deadline(Duration deadline) {
    return withTime("deadline", deadline);
  }

  /** How much sooner than its minimum gap a tuple may come, without being held. */
  public Timing jitter(Duration jitter) {
    return withTime("jitter", jitter);
  }

  /** The longest that it waits for a lock that a lower priority holds. */
  public Timing blocking(Duration blocking) {
    return withTime("blocking", blocking);
  }

  /** A larger one runs first, up to the operator's ceiling. By default it goes by the deadline. */
  public Timing priority(int priority) {
    if (priority < 1 || priority > HIGHEST_PRIORITY) {
      throw new IllegalArgumentException("a priority is from 1 to 99, not " + priority);
    }
    return with("priority", priority);
  }

  /** Pins it to the host of that name. */
  public Timing node(String host) {
    return with("node", Objects.requireNonNull(host, "host"));
  }

  /** Pins it to the hosts that have this in their supervisor.scheduler.meta. */
  public Timing label(String key, String value) {
    if (key.isEmpty() || key.contains("=")) {
      throw new IllegalArgumentException("a label's key must not be empty, or hold =");
    }
    return with("label", key + "=" + Objects.requireNonNull(value, "value"));
  }

  private Timing withTime(String key, Duration time) {
    if (time.isNegative() || time.isZero() || time.compareTo(LONGEST) > 0) {
      throw new IllegalArgumentException(key + " must be above 0 and at most 24h, not " + time);
    }
    return with(key, time);
  }

  private Timing with(String key, Serializable value) {
    Timing changed = new Timing(values);
    changed.values.put(key, value);
    return changed;
  }

  /** Adds itself to a component's settings, from which the sidecar and the scheduler read it. */
  Map<String, Object> addTo(Map<String, Object> others) {
    Map<String, Object> settings = new LinkedHashMap<>();
    if (others != null) {
      settings.putAll(others);
    }
    values.forEach(
        (key, value) ->
            settings.put(PREFIX + key, value instanceof Duration ? nanos(key) + "ns" : value));
    return settings;
  }

  /** Refuses, before it is submitted, what could not be kept. */
  Timing checked(boolean ofSpout) {
    if (is("aperiodic") && nanos("deadline") > 0) {
      throw new IllegalArgumentException("aperiodic work can be given no deadline");
    } else if (nanos("budget") > 0 && nanos("cost") == 0) {
      throw new IllegalArgumentException("a budget needs a cost");
    } else if (ofSpout && is("sporadic") && nanos("period") == 0) {
      throw new IllegalArgumentException("a spout needs a period or a least gap");
    }
    return this;
  }

  TimingContract contract(boolean ofSpout) {
    long gap = nanos("period");
    long deadline = nanos("deadline");
    if (nanos("budget") > 0) {
      gap = (long) Math.min((double) gap * nanos("cost") / nanos("budget"), LONGEST.toNanos());
    } else if (ofSpout && deadline == 0) {
      deadline = gap;
    }
    return new TimingContract(
        ofSpout && is("periodic"), gap, nanos("jitter"), nanos("cost"), deadline);
  }

  private boolean is(String pattern) {
    return pattern.equals(values.get("release"));
  }

  private long nanos(String key) {
    return ((Duration) values.getOrDefault(key, Duration.ZERO)).toNanos();
  }

  @Override
  public String toString() {
    return values.toString();
  }
}
