package weir.probe;

import java.util.concurrent.atomic.AtomicReference;

/**
 * What changes how one executor runs: its real-time state, its token bucket, and parking. The
 * reporter's thread sets these, and the executor's thread reads them.
 */
public final class ExecutorControls {
  private final ExecutorMeter meter;
  private volatile WakeSignal signal;
  private volatile TokenBucket tokenBucket;
  private volatile boolean parked;
  private final AtomicReference<RealtimeState> realtime = new AtomicReference<>();

  ExecutorControls(ExecutorMeter meter) {
    this.meter = meter;
  }

  /** Returns null for an executor that has never had anything to do with real time. */
  public RealtimeState realtimeStateIfAny() {
    return realtime.get();
  }

  RealtimeState realtimeState() {
    return realtime.updateAndGet(known -> known == null ? new RealtimeState(meter) : known);
  }

  /** Has a bolt wait by this wake signal from now on, unless it has one. */
  void useIdleSignal(WakeSupport wakeSupport) {
    if (signal == null && !meter.isSpout() && meter.canBeWoken()) {
      signal = wakeSupport.signalOf(meter.firstTask());
    }
  }

  /** Parks until there is input, if it has a wake signal for that, and tells whether it has. */
  public boolean parkIfIdle() throws InterruptedException {
    WakeSignal own = signal;
    if (own != null) {
      own.await(RealtimeState.MAX_PARK_NANOS);
    }
    return own != null;
  }

  void park(boolean isParked) {
    parked = isParked;
  }

  void setTokenBucket(TokenBucket bucket) {
    tokenBucket = bucket;
  }

  /** Returns null for all but a spout that has been limited. Any thread may ask. */
  public TokenBucket tokenBucket() {
    return tokenBucket;
  }

  void report(Message executor) {
    RealtimeState timed = realtime.get();
    if (timed != null) {
      timed.report(executor);
    }
    if (tokenBucket != null) {
      tokenBucket.report(executor);
    }
    if (signal != null) {
      signal.arrivals().report(executor, Proto.Executor.ARRIVALS);
    }
    executor.ifKnown(Proto.Executor.PARKED, parked ? 1 : -1);
  }
}
