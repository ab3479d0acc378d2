package weir.probe;

/** The ways in which terms are broken, in the order of the report's fields. */
public enum Breach {
  COST_OVERRUN,
  EARLY_ARRIVAL,
  DEADLINE_MISS
}
