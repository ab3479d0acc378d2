package weir.probe;

/** The ways in which a timing contract is broken, in the order of the report's fields. */
public enum ViolationKind {
  COST_OVERRUN,
  EARLY_ARRIVAL,
  DEADLINE_MISS
}
