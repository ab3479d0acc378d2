package weir.rt;

import java.time.Duration;
import weir.probe.ViolationKind;

/** A declared time that was not kept. */
public final class Violation {
  /** What was not kept. */
  public enum Kind {
    /** A release took more CPU time than its cost. */
    COST_OVERRUN,
    /** A tuple came before the minimum gap had passed, and is held until then. */
    EARLY_ARRIVAL,
    /** A release ended late, failed, or was skipped as too late to run. */
    DEADLINE_MISS
  }

  private final Kind kind;
  private final Duration excess;

  Violation(ViolationKind violated, long nanos) {
    kind = Kind.valueOf(violated.name());
    excess = Duration.ofNanos(nanos);
  }

  /** Returns what was not kept. */
  public Kind kind() {
    return kind;
  }

  /** Returns by how much, as far as was known when it was noticed. */
  public Duration excess() {
    return excess;
  }

  @Override
  public String toString() {
    return kind + " by " + excess.toNanos() / 1000 + " us";
  }
}
