package weir.probe;

/** What an executor can be waiting for. */
public enum Wait {
  INPUT,
  BACKPRESSURE,
  PENDING_LIMIT
}
