package weir.probe;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

/** A base worker with task 1 and an extra worker with task 2, on virtual time. */
class PeersTest {
  private static final long TIMEOUT = TimeUnit.SECONDS.toNanos(30);

  private final Worker base = new Worker(1);
  private final Worker extra = new Worker(2);
  private final Link toExtra = new Link(extra);
  private final Link toBase = new Link(base);
  private final List<Peer> basePeers = List.of(new Peer(List.of(2), 1, toExtra));
  private final List<Peer> extraPeers = List.of(new Peer(List.of(1), 0, toBase));
  private boolean extraRuns = true;
  private boolean assigned = true;
  private long now;
  private long serial;

  private static final class Worker {
    final Peers peers;

    Worker(int task) {
      WorkerMeter meter = new WorkerMeter("job-1", task);
      ExecutorMeter executor = new ExecutorMeter();
      executor.addTask(task);
      executor.readGauges(() -> 0, () -> -1);
      executor.claim();
      meter.add(executor);
      SpreadRoutes routes = new SpreadRoutes(List.of(new SpreadStage(1, 3, 2, 1)));
      peers = new Peers(meter, routes, new KeyRoutes(List.of()), task, task - 1, TIMEOUT);
    }
  }

  private static final class Link implements PeerLink {
    final Worker to;
    boolean connected = true;
    boolean cleared;

    Link(Worker to) {
      this.to = to;
    }

    @Override
    public boolean carriesTuples() {
      return connected;
    }

    @Override
    public void send(byte[] status) {
      try {
        to.peers.receive(status);
      } catch (IOException malformed) {
        throw new UncheckedIOException(malformed);
      }
    }

    @Override
    public void liftBackpressure() {
      cleared = true;
    }

    @Override
    public void close() {}
  }

  private void run(double seconds) {
    for (int round = 0; round < seconds * 1000 / Peers.ROUND_MILLIS; round++) {
      now += TimeUnit.MILLISECONDS.toNanos(Peers.ROUND_MILLIS);
      base.peers.exchange(basePeers, true, false, now);
      if (extraRuns) {
        extra.peers.exchange(extraPeers, assigned, false, now);
      }
    }
  }

  /** Emits a hundred tuples for a task that has no place, and counts those for the extra worker. */
  private int emit() {
    int toExtraWorker = 0;
    for (int i = 0; i < 100; i++) {
      List<Integer> receivers = new ArrayList<>(List.of(3));
      base.peers.routes.redirect(receivers);
      assertTrue(receivers.get(0) < 3);
      toExtraWorker += receivers.get(0) - 1;
    }
    return toExtraWorker;
  }

  private void retire(long id, boolean open) {
    extra.peers.retirement.update(new DrainRequest(id, ++serial, open), now);
  }

  private void retireFor(int seconds) {
    for (int i = 0; i < seconds; i++) {
      retire(1, false);
      run(1);
    }
  }

  private boolean isEmpty() {
    Message report = new Message();
    extra.peers.report(report, now);
    return new Decoded(report.bytes())
        .children(Proto.Report.RETIREMENT).stream()
            .anyMatch(state -> !state.numbers(Proto.Drain.QUIET_FOR).isEmpty());
  }

  @Test
  void anExtraWorkerGetsTuplesOnceBothWaysAreProvenAndIsEasedIn() {
    toExtra.connected = false;
    run(1);
    assertEquals(0, emit());
    toExtra.connected = true;
    toBase.connected = false;
    run(0.1);
    run(5);
    assertEquals(0, emit());
    toBase.connected = true;
    run(0.3);
    assertEquals(12, emit(), 5);
    run(4);
    assertEquals(50, emit(), 2);
  }

  @Test
  void oneThatDiesFreezesOrLosesItsSlotGetsNone() {
    run(5);
    toExtra.connected = false;
    run(0.1);
    assertEquals(0, emit());
    toExtra.connected = true;
    assigned = false;
    run(0.2);
    assertEquals(0, emit());
    assigned = true;
    run(0.2);
    assertEquals(50, emit(), 2);
    extraRuns = false;
    run(1.3);
    assertEquals(0, emit());
    assertFalse(toExtra.cleared);
    toExtra.connected = false;
    run(0.1);
    assertTrue(toExtra.cleared);
  }

  @Test
  void itIsEmptyOnlyOnceAllThatWasSentIsExecutedAndAcked() {
    run(5);
    int sent = emit();
    retireFor(2);
    assertEquals(0, emit());
    assertFalse(isEmpty());
    for (int i = 0; i < sent; i++) {
      extra.peers.retirement.executed(true);
    }
    retireFor(2);
    assertFalse(isEmpty());
    for (int i = 0; i < sent; i++) {
      extra.peers.retirement.answered();
    }
    retireFor(1);
    assertTrue(isEmpty());
  }

  @Test
  void countsThatNeverMeetTakeTheMessageTimeout() {
    run(5);
    emit();
    retireFor(29);
    assertFalse(isEmpty());
    retireFor(2);
    assertTrue(isEmpty());
  }

  @Test
  void itOpensAgainIfTheSidecarIsLostBeforeItIsEmpty() {
    run(5);
    emit();
    retireFor(1);
    run(5);
    assertEquals(50, emit(), 2);
  }

  @Test
  void onceEmptyItStaysClosedUntilNoSchedulerCanStillTakeItsSlot() {
    run(5);
    retireFor(1);
    // Another sidecar cannot know that the first asked for nothing.
    retire(2, true);
    run(110);
    assertEquals(0, emit());
    run(15);
    assertEquals(50, emit(), 2);
  }

  @Test
  void theRequestThatEmptiedItCanOpenIt() {
    run(5);
    retireFor(1);
    retire(1, true);
    run(0.3);
    assertEquals(50, emit(), 2);
  }
}
