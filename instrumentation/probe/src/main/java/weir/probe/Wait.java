package weir.probe;

/** What an executor can be waiting for, in the order of the report's fields. */
public enum Wait {
  INPUT,
  BACKPRESSURE,
  PENDING_LIMIT
}
