package weir.storm;

import java.util.Map;
import org.apache.storm.Config;
import org.apache.storm.policy.IWaitStrategy;
import org.apache.storm.policy.WaitStrategyProgressive;
import org.apache.storm.utils.ReflectionUtils;
import weir.probe.ExecutorMeter;
import weir.probe.RealtimeState;
import weir.probe.TokenBucket;
import weir.probe.Wait;

/**
 * Times an executor's waiting, and leaves the waiting itself to the strategy that was set, unless
 * the executor is to be woken.
 */
public final class TimedWait implements IWaitStrategy {
  private IWaitStrategy delegate;
  private ExecutorProbe executor;
  private Wait wait;
  private boolean isSpout;
  private long pendingPerTask;

  @Override
  public void prepare(Map<String, Object> conf, WaitSituation situation) {
    String name =
        Settings.text(
            conf, Settings.delegateOf(keyFor(situation)), WaitStrategyProgressive.class.getName());
    delegate = ReflectionUtils.newInstance(name);
    delegate.prepare(conf, situation);

    if (situation == WaitSituation.BACK_PRESSURE_WAIT) {
      wait = Wait.BACKPRESSURE;
      executor = ExecutorProbe.forBackpressureStrategy();
      return;
    }
    wait = Wait.INPUT;
    executor = ExecutorProbe.forInputStrategy();
    Object maxPending = conf.get(Config.TOPOLOGY_MAX_SPOUT_PENDING);
    isSpout = situation == WaitSituation.SPOUT_WAIT;
    if (isSpout && maxPending instanceof Number) {
      pendingPerTask = ((Number) maxPending).longValue();
    }
  }

  @Override
  public int idle(int idleCounter) throws InterruptedException {
    // A shared strategy runs on any thread: on an executor's when that flushes a batch.
    ExecutorMeter meter = executor == null ? ExecutorMeter.current() : executor.meter;
    if (meter == null) {
      return WokenTransfer.isItsThread() ? nap(idleCounter) : delegate.idle(idleCounter);
    }
    meter.claim();
    // Storm makes the same call for a spout with nothing to emit and one that may not emit.
    Wait kind = isSpout && isAtLimit(meter) ? Wait.PENDING_LIMIT : wait;
    RealtimeState realtime = meter.controls().realtimeStateIfAny();
    // A shared strategy may be called in the middle of a tuple.
    boolean betweenTuples = realtime != null && executor != null;
    if (betweenTuples) {
      realtime.waiting();
    }
    meter.beginWait(kind);
    try {
      if (realtime != null && realtime.isWoken()) {
        return awaitWaking(realtime, idleCounter);
      }
      return wait == Wait.INPUT && meter.controls().parkIfIdle() ? 1 : delegate.idle(idleCounter);
    } finally {
      meter.endWait(kind);
      if (betweenTuples) {
        realtime.woke();
      }
    }
  }

  private boolean isAtLimit(ExecutorMeter meter) {
    TokenBucket tokenBucket = meter.controls().tokenBucket();
    boolean imposed = tokenBucket != null && tokenBucket.inFlight() > 0;
    long limit = imposed ? tokenBucket.inFlight() : pendingPerTask * executor.tasks.size();
    return limit > 0 && meter.inFlight() >= limit || tokenBucket != null && tokenBucket.isClosed();
  }

  private int awaitWaking(RealtimeState realtime, int idleCounter) throws InterruptedException {
    if (wait == Wait.BACKPRESSURE) {
      return nap(idleCounter);
    }
    realtime.await(isSpout);
    return Math.max(1, idleCounter);
  }

  private static int nap(int idleCounter) throws InterruptedException {
    RealtimeState.nap();
    return Math.max(1, idleCounter);
  }

  static String keyFor(WaitSituation situation) {
    switch (situation) {
      case SPOUT_WAIT:
        return Config.TOPOLOGY_SPOUT_WAIT_STRATEGY;
      case BOLT_WAIT:
        return Config.TOPOLOGY_BOLT_WAIT_STRATEGY;
      default:
        return Config.TOPOLOGY_BACKPRESSURE_WAIT_STRATEGY;
    }
  }
}
