package weir.probe;

/** The ways in which a timing contract is broken. */
public enum ViolationKind {
  COST_OVERRUN,
  EARLY_ARRIVAL,
  DEADLINE_MISS
}
