package weir.probe;

/** The times that one stage keeps, in nanoseconds. Zero is for none. */
public final class TimingContract {
  static final TimingContract NONE = new TimingContract(false, 0, 0, 0, 0);

  final boolean periodic;
  final long period;
  final long jitter;
  final long cost;
  final long deadline;

  /** Work that is not periodic keeps the period as its minimum gap, less the jitter. */
  public TimingContract(boolean periodic, long period, long jitter, long cost, long deadline) {
    this.periodic = periodic && period > 0;
    this.period = period;
    this.jitter = this.periodic ? 0 : jitter;
    this.cost = cost;
    this.deadline = deadline;
  }
}
