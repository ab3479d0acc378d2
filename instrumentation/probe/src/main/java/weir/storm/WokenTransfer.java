package weir.storm;

import java.util.concurrent.TimeUnit;
import org.apache.storm.utils.JCQueue;
import weir.probe.Host;
import weir.probe.WakeSignal;

/**
 * The queue of tuples for other workers, whose thread sleeps a millisecond whenever it finds none.
 * This one shares all of the original's state, and waits for tuples in place of finding none.
 */
final class WokenTransfer extends JCQueue {
  private static final long MAX_PARK_NANOS = TimeUnit.SECONDS.toNanos(1);
  private static final ThreadLocal<Boolean> ON_ITS_THREAD = ThreadLocal.withInitial(() -> false);

  /** It also keeps the original reachable, which newer Storm's batches refer to only weakly. */
  private WakeSignal signal;

  private volatile long thread;

  /** Never called, and so never linked: Storm's constructor differs between versions. */
  private WokenTransfer() {
    super("", "", 0, 0, 0, null, "", "", null, 0, null);
  }

  static WokenTransfer install(Object transfer) throws ReflectiveOperationException {
    JCQueue original = Internals.get(transfer, "transferQueue", JCQueue.class);
    WakeSignal signal = QueueSignal.attach(original);
    if (signal == null) {
      throw new IllegalStateException("the transfer queue has a control lane");
    }
    WokenTransfer woken = Internals.copyAs(WokenTransfer.class, original);
    woken.signal = signal;
    Internals.set(transfer, "transferQueue", woken);
    return woken;
  }

  static boolean isItsThread() {
    return ON_ITS_THREAD.get();
  }

  /** Returns the kernel's id of the thread, or 0 until that has come by. */
  long thread() {
    return thread;
  }

  @Override
  public int consume(Consumer consumer) {
    if (!isItsThread()) {
      ON_ITS_THREAD.set(true);
      thread = Host.kernelThreadId();
    }
    int consumed = super.consume(consumer);
    try {
      for (; consumed == 0; consumed = super.consume(consumer)) {
        signal.await(MAX_PARK_NANOS);
      }
    } catch (InterruptedException stopped) {
      Thread.currentThread().interrupt();
    }
    return consumed;
  }
}
