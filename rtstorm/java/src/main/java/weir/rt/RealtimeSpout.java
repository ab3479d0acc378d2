package weir.rt;

import java.util.Map;
import org.apache.storm.topology.base.BaseRichSpout;
import weir.probe.ReleaseSchedule;

/** A spout that is called at its releases, and not as often as Storm can. */
public abstract class RealtimeSpout extends BaseRichSpout {
  private static final long serialVersionUID = 1;

  private final Timing timing;
  private transient ReleaseSchedule schedule;

  /** Declares its timing, which the operator's configuration may replace. */
  protected RealtimeSpout(Timing timing) {
    this.timing = timing.checked(true);
  }

  /**
   * Emits at most one tuple to each bolt, and returns whether there was any. Unless it is periodic,
   * a spout that had none is asked again in about a millisecond. Give a tuple a message id, or the
   * deadline covers only this call.
   */
  protected abstract boolean onRelease();

  /** Returns when the present release was due, on the clock of {@link System#nanoTime}. */
  protected final long releaseNanos() {
    return schedule().release();
  }

  /** Takes the place of {@link #activate}. */
  protected void onActivate() {}

  @Override
  public final void activate() {
    schedule().restart();
    onActivate();
  }

  @Override
  public final void nextTuple() {
    if (schedule().beginIfDue()) {
      schedule.end(onRelease());
    }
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
              timing.contract(true), (kind, nanos) -> onViolation(new Violation(kind, nanos)));
    }
    return schedule;
  }
}
