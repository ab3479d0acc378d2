package weir.probe;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/**
 * A keyed stage with tasks 1 and 2 in a base worker each, and 3 and 4 in an extra worker each, on
 * virtual time. A worker goes by its task.
 */
class KeyRoutesTest {
  private static final SpreadStage STAGE = new SpreadStage(1, 4, 2, 1);
  private static final int KEY = 7;
  private static final int HOME = 2;

  private final Worker[] workers = new Worker[5];
  private final Set<Integer> frozen = new HashSet<>();
  private final Set<List<Integer>> cut = new HashSet<>();
  private long now;
  private long serial;

  private final class Worker {
    final WorkerMeter meter;
    final KeyRouter router;
    final Peers peers;
    final List<Peer> others = new ArrayList<>();

    Worker(int task) {
      meter = new WorkerMeter("job-1", task);
      ExecutorMeter executor = new ExecutorMeter();
      executor.addTask(task);
      executor.readGauges(() -> 0, () -> -1);
      executor.claim();
      meter.add(executor);
      router = new KeyRouter("work", STAGE, Set.of(task));
      KeyRoutes keys = new KeyRoutes(List.of(router));
      long timeout = TimeUnit.SECONDS.toNanos(30);
      peers =
          new Peers(
              meter, new SpreadRoutes(List.of()), keys, task, STAGE.extraWorkerOf(task), timeout);
      for (int other = 1; other <= 4; other++) {
        if (other != task) {
          others.add(new Peer(List.of(other), STAGE.extraWorkerOf(other), new Link(task, other)));
        }
      }
    }

    int pick(int keyHash) {
      List<Integer> receivers = new ArrayList<>(List.of(9, 4));
      router.redirect(receivers, keyHash);
      assertEquals(9, receivers.get(0));
      return receivers.get(1);
    }
  }

  private final class Link implements PeerLink {
    final int from;
    final int to;

    Link(int from, int to) {
      this.from = from;
      this.to = to;
    }

    @Override
    public boolean carriesTuples() {
      return !cut.contains(List.of(from, to));
    }

    @Override
    public void send(byte[] status) {
      try {
        workers[to].peers.receive(status);
      } catch (IOException malformed) {
        throw new UncheckedIOException(malformed);
      }
    }

    @Override
    public void liftBackpressure() {}

    @Override
    public void close() {}
  }

  @BeforeEach
  void start() {
    for (int task = 1; task <= 4; task++) {
      workers[task] = new Worker(task);
    }
    run(1);
  }

  private void run(double seconds) {
    for (int round = 0; round < seconds * 1000 / Peers.ROUND_MILLIS; round++) {
      now += TimeUnit.MILLISECONDS.toNanos(Peers.ROUND_MILLIS);
      for (int task = 1; task <= 4; task++) {
        if (!frozen.contains(task)) {
          workers[task].peers.exchange(workers[task].others, true, false, now);
        }
      }
    }
  }

  /** Holds all workers at a barrier, and tells only the first that every key goes to one task. */
  private void moveAllTo(int task) {
    serial++;
    for (int each = 1; each <= 4; each++) {
      workers[each].meter.barrier().update(new DrainRequest(serial, serial, false), now);
    }
    KeyTable present = workers[1].router.table();
    int[] owners = new int[present.owners.length];
    Arrays.fill(owners, task);
    workers[1].peers.keys.merge(List.of(new KeyTable(1, present.version + 1, 0, owners)), true);
    run(6);
  }

  private List<Integer> picksOf(int... senders) {
    return Arrays.stream(senders).mapToObj(task -> workers[task].pick(KEY)).toList();
  }

  @Test
  void untilAMoveEachKeyIsWhereStormWouldPutItAmongTheBaseTasks() {
    for (int hash = -1000; hash < 1000; hash++) {
      assertEquals(1 + Math.floorMod(hash, 2), workers[3].pick(hash));
    }
  }

  @Test
  void keysThatCollideAreInGroupsOfTheirOwn() throws IOException {
    for (int key = 0; key < 20; key++) {
      workers[1].pick(key * 1024);
    }
    List<Long> tuples =
        Fields.of(workers[1].router.report().bytes()).numbers(Proto.KeyedStage.TUPLES);
    assertEquals(20, tuples.stream().mapToLong(Long::longValue).sum());
    assertTrue(tuples.stream().filter(count -> count > 0).count() >= 18, tuples.toString());
  }

  @Test
  void aTableThatReachesOneWorkerReachesAllAndOutlastsTheSidecar() {
    assertEquals(List.of(HOME, HOME, HOME, HOME), picksOf(1, 2, 3, 4));
    moveAllTo(3);
    run(600);
    assertEquals(List.of(3, 3, 3, 3), picksOf(1, 2, 3, 4));
  }

  @Test
  void aTableThatDoesNotFitTheStageIsIgnored() {
    moveAllTo(5);
    workers[1].peers.keys.merge(List.of(new KeyTable(1, 1, 0, new int[] {3})), true);
    assertEquals(List.of(HOME), picksOf(1));
  }

  @Test
  void onceOneSenderLosesAWorkerAllSendItsKeysHomeUntilTheNextMove() {
    moveAllTo(3);
    cut.add(List.of(2, 3));
    run(0.1);
    assertEquals(List.of(HOME), picksOf(2));
    cut.clear();
    run(0.2);
    assertEquals(List.of(HOME, HOME, HOME, HOME), picksOf(1, 2, 3, 4));
    moveAllTo(3);
    assertEquals(List.of(3, 3, 3, 3), picksOf(1, 2, 3, 4));
  }

  @Test
  void keysWaitForAWorkerThatHasPausedButNotForEver() {
    moveAllTo(3);
    frozen.add(3);
    run(9);
    assertEquals(List.of(3, 3, 3), picksOf(1, 2, 4));
    run(2);
    assertEquals(List.of(HOME, HOME, HOME), picksOf(1, 2, 4));
  }

  @Test
  void aRestartedWorkerLearnsWhereTheKeysAre() {
    moveAllTo(3);
    workers[2] = new Worker(2);
    run(1);
    assertEquals(List.of(3, 3), picksOf(1, 2));
  }

  @Test
  void ifItHasSentKeysHomeByThenTheOthersFollowIt() {
    moveAllTo(3);
    workers[2] = new Worker(2);
    assertEquals(List.of(HOME), picksOf(2));
    run(1);
    assertEquals(List.of(HOME, HOME, HOME, HOME), picksOf(1, 2, 3, 4));
  }

  @Test
  void aNewWorkerOpensOnlyOnceItReachesThoseThatHaveKeys() {
    moveAllTo(3);
    workers[4] = new Worker(4);
    cut.add(List.of(4, 3));
    run(2);
    Peer newcomer = workers[1].others.get(2);
    assertFalse(newcomer.admits());
    cut.clear();
    run(0.3);
    assertTrue(newcomer.admits());
  }

  @Test
  void aWorkerThatIsClosedKeepsItsKeysAndIsNotEmptyUntilTheyHaveMoved() {
    moveAllTo(3);
    assertFalse(retire(40));
    assertEquals(List.of(3), picksOf(1));
    moveAllTo(4);
    assertFalse(retire(2), "the tuple that was sent to it is not executed");
    workers[3].peers.retirement.executed(true);
    workers[3].peers.retirement.answered();
    assertTrue(retire(2));
  }

  /** Keeps the worker of task 3 closed for so long, and tells whether it is then empty. */
  private boolean retire(int seconds) {
    for (int i = 0; i < seconds; i++) {
      workers[3].peers.retirement.update(new DrainRequest(1, ++serial, false), now);
      run(1);
    }
    Message report = new Message();
    workers[3].peers.report(report, now);
    Decoded retirement = new Decoded(report.bytes()).children(Proto.Report.RETIREMENT).get(0);
    return !retirement.numbers(Proto.Drain.QUIET_FOR).isEmpty();
  }
}
