package weir.storm;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import org.apache.storm.metrics2.StormMetricRegistry;
import org.apache.storm.utils.JCQueue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import weir.probe.WakeSignal;

@Timeout(120)
class WakeSupportTest {
  private final Transfer transfer = new Transfer();

  /** Holds its queue as Storm's does. */
  private static final class Transfer implements JCQueue.Consumer {
    JCQueue transferQueue =
        new JCQueue("", "", 8, 0, 1, null, "", "", List.of(1), 0, new StormMetricRegistry());

    @Override
    public void accept(Object tuple) {}

    @Override
    public void flush() {}
  }

  /** Publishes once the reader is parked. */
  private int afterATuple(Callable<Integer> reader) throws Exception {
    FutureTask<Integer> result = new FutureTask<>(reader);
    Thread thread = new Thread(result);
    thread.start();
    while (thread.getState() != Thread.State.TIMED_WAITING) {
      Thread.yield();
    }
    transfer.transferQueue.tryPublish("a tuple");
    return result.get();
  }

  @Test
  void stormsOwnQueueRingsOnceATupleIsIn() throws Exception {
    WakeSignal signal = QueueSignal.attach(transfer.transferQueue);
    Callable<Integer> reader =
        () -> {
          signal.await(TimeUnit.DAYS.toNanos(1));
          return transfer.transferQueue.consume(transfer);
        };
    assertEquals(1, afterATuple(reader));
  }

  @Test
  void theTransferThreadNeverFindsNothing() throws Exception {
    WokenTransfer.install(transfer);
    assertEquals(1, afterATuple(() -> transfer.transferQueue.consume(transfer)));
  }
}
