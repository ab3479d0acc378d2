package weir.rt;

import java.util.Map;
import org.apache.storm.Constants;
import org.apache.storm.topology.base.BaseRichBolt;
import org.apache.storm.tuple.Tuple;
import weir.probe.ReleaseSchedule;

/** A bolt that keeps its minimum gap between tuples, and is held to its cost. */
public abstract class RealtimeBolt extends BaseRichBolt {
  private static final long serialVersionUID = 1;

  private final Timing timing;
  private transient ReleaseSchedule schedule;

  /** Declares its timing, which the operator's configuration may replace. */
  protected RealtimeBolt(Timing timing) {
    this.timing = timing.checked(false);
  }

  /** Takes the place of {@link #execute}. Ticks come here too, and are neither held nor timed. */
  protected abstract void onTuple(Tuple input);

  @Override
  public final void execute(Tuple input) {
    if (Constants.SYSTEM_COMPONENT_ID.equals(input.getSourceComponent())) {
      onTuple(input);
      return;
    }
    schedule().beginWhenDue();
    onTuple(input);
    schedule.end(true);
  }

  /**
   * Hears of each violation, on the executor's thread and at its priority, so it must be brief.
   * They are counted for the sidecar's status whatever it does.
   */
  protected void onViolation(Violation violation) {}

  /** Returns settings of the component besides its timing, or null. */
  protected Map<String, Object> otherConfiguration() {
    return null;
  }

  @Override
  public final Map<String, Object> getComponentConfiguration() {
    return timing.addTo(otherConfiguration());
  }

  private ReleaseSchedule schedule() {
    if (schedule == null) {
      schedule =
          new ReleaseSchedule(
              timing.contract(false), (kind, nanos) -> onViolation(new Violation(kind, nanos)));
    }
    return schedule;
  }
}
