package weir.probe;

import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.LongSupplier;

/**
 * Reads a topology's own gauge, which may throw or hang, on a thread of its own. The reading is -1
 * unless the gauge answers in time.
 */
public final class GuardedGauge implements LongSupplier {
  private static final long TIMEOUT_MILLIS = 250;

  private final Callable<Long> gauge;
  private final ExecutorService reader =
      new ThreadPoolExecutor(
          0,
          1,
          1,
          TimeUnit.MINUTES,
          new LinkedBlockingQueue<>(),
          work -> WorkerMeter.daemon("weir-gauge", work));
  private Future<Long> reading;

  /** Guards a gauge. */
  public GuardedGauge(Callable<Long> gauge) {
    this.gauge = gauge;
  }

  @Override
  public long getAsLong() {
    if (reading != null && !reading.isDone()) {
      return -1;
    }
    reading = reader.submit(gauge);
    try {
      return reading.get(TIMEOUT_MILLIS, TimeUnit.MILLISECONDS);
    } catch (ExecutionException | TimeoutException noAnswer) {
      return -1;
    } catch (InterruptedException stopping) {
      Thread.currentThread().interrupt();
      return -1;
    }
  }
}
