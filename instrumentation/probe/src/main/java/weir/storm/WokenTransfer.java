package weir.storm;

import java.util.Collections;
import java.util.concurrent.TimeUnit;
import org.apache.storm.utils.JCQueue;
import weir.probe.Bell;
import weir.probe.Host;

/**
 * The queue of tuples for other workers, whose thread sleeps a millisecond whenever it finds none.
 * This one shares all of the original's state, and waits for tuples in place of finding none.
 */
final class WokenTransfer extends JCQueue {
  private static final long LONGEST_PARK = TimeUnit.SECONDS.toNanos(1);
  private static final ThreadLocal<Boolean> ON_ITS_THREAD = ThreadLocal.withInitial(() -> false);

  private final Bell bell;
  private volatile long thread = -1;

  private WokenTransfer(Bell bell) {
    super("", "", 2, 0, 1, null, "", "", Collections.emptyList(), 0, null);
    this.bell = bell;
  }

  static WokenTransfer install(Object transfer) throws ReflectiveOperationException {
    JCQueue original = Internals.get(transfer, "transferQueue", JCQueue.class);
    WokenTransfer woken = new WokenTransfer(QueueBell.attach(original));
    Internals.copy(original, woken);
    Internals.set(transfer, "transferQueue", woken);
    return woken;
  }

  static boolean isItsThread() {
    return ON_ITS_THREAD.get();
  }

  /** Returns the kernel's id of the thread, or -1 until that has come by. */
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
        bell.await(LONGEST_PARK);
      }
    } catch (InterruptedException stopped) {
      Thread.currentThread().interrupt();
    }
    return consumed;
  }
}
