package weir.probe;

/** How far one spout's tasks have read their partitions. */
@FunctionalInterface
public interface Positions {
  /** Gives each partition to the sink. It is called from the reporting thread. */
  void list(Sink sink);

  /** Takes the first offset of a partition that has not been emitted. */
  @FunctionalInterface
  interface Sink {
    void accept(String topic, int partition, long next);
  }
}
