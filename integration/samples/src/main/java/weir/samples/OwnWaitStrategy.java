package weir.samples;

import java.util.Locale;
import java.util.Map;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;
import org.apache.storm.policy.IWaitStrategy;

/** A topology's own wait strategy, which reports how often it was called in each situation. */
public final class OwnWaitStrategy implements IWaitStrategy {
  private static final long PARK_NANOS = 500_000;

  private final LongAdder calls = new LongAdder();

  @Override
  public void prepare(Map<String, Object> conf, WaitSituation situation) {
    String name = situation.name().toLowerCase(Locale.ROOT);
    Recorder.register(conf, report -> report.addCalls(name, calls.sum()));
  }

  @Override
  public int idle(int rounds) throws InterruptedException {
    calls.increment();
    LockSupport.parkNanos(PARK_NANOS);
    if (Thread.interrupted()) {
      throw new InterruptedException();
    }
    return rounds == Integer.MAX_VALUE ? rounds : rounds + 1;
  }
}
