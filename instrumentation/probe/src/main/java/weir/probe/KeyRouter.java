package weir.probe;

import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/**
 * Picks the task for each tuple that this worker emits to one keyed stage. Keys are hashed into key
 * groups. A group's home is the task that Storm would pick if the stage had only its base tasks,
 * and it is there unless the sidecar has moved it.
 */
public final class KeyRouter {
  private static final int MIN_GROUPS = 512;
  private static final int GROUPS_PER_TASK = 4;
  private static final long GOLDEN_RATIO = 0x9E3779B97F4A7C15L;

  public final String component;
  final SpreadStage stage;

  private final Collection<Integer> ownTasks;
  private final int baseTasks;
  private final int groupsPerHome;
  private final AtomicLongArray tuples;
  private volatile KeyTable table;

  /** The peer that runs each task, from the stage's first. It is null for a task that none does. */
  private volatile Peer[] peers;

  /** Takes the tasks that run in this worker. */
  public KeyRouter(String component, SpreadStage stage, Collection<Integer> ownTasks) {
    this.component = component;
    this.stage = stage;
    this.ownTasks = new HashSet<>(ownTasks);
    baseTasks = stage.lastBaseTask - stage.firstTask + 1;
    int groups = Math.max(MIN_GROUPS, GROUPS_PER_TASK * stage.tasks());
    groupsPerHome = (groups + baseTasks - 1) / baseTasks;
    tuples = new AtomicLongArray(groupsPerHome * baseTasks);
    table = allAtHome(0);
    setPeers(Collections.emptyList());
  }

  /** Puts the owner of a key in the place of the stage's task, among a tuple's receivers. */
  public void redirect(List<Integer> receivers, int keyHash) {
    for (int i = 0; i < receivers.size(); i++) {
      if (stage.covers(receivers.get(i))) {
        receivers.set(i, pick(keyHash));
      }
    }
  }

  private int pick(int keyHash) {
    // Keys that collide in Storm's remainder seldom do in the high bits of this product.
    int mixed = (int) (keyHash * GOLDEN_RATIO >>> 33);
    int group = Math.floorMod(keyHash, baseTasks) + baseTasks * (mixed % groupsPerHome);
    tuples.incrementAndGet(group);
    KeyTable present = table;
    int task = present.owners[group];
    if (task <= stage.lastBaseTask) {
      return task;
    }
    Peer peer = peers[task - stage.firstTask];
    if (peer == null ? ownTasks.contains(task) : peer.admitKeyed()) {
      return task;
    }
    sendHome(present.version, bitOf(task));
    return homeOf(group);
  }

  private int homeOf(int group) {
    return stage.firstTask + group % baseTasks;
  }

  /** Returns the bit of a task's extra worker, or 0. */
  private long bitOf(int task) {
    int number = stage.extraWorkerOf(task);
    return number == 0 ? 0 : 1L << (number - 1);
  }

  private KeyTable allAtHome(long version) {
    int[] homes = IntStream.range(0, tuples.length()).map(this::homeOf).toArray();
    return new KeyTable(stage.firstTask, version, 0, homes);
  }

  /** The groups of lost workers stay at home until the next move, even if those come back. */
  private synchronized void sendHome(long version, long workers) {
    long lost = table.lostWorkers | workers;
    if (version != table.version || lost == table.lostWorkers) {
      return;
    }
    int[] owners = table.owners.clone();
    for (int group = 0; group < owners.length; group++) {
      if ((bitOf(owners[group]) & lost) != 0) {
        owners[group] = homeOf(group);
      }
    }
    table = new KeyTable(stage.firstTask, version, lost, owners);
  }

  /** Takes the table of the sidecar or of a peer. Workers that do so in any order come to agree. */
  synchronized void merge(KeyTable other, boolean atBarrier) {
    boolean fits =
        other.owners.length == tuples.length()
            && Arrays.stream(other.owners).allMatch(stage::covers);
    if (other.version <= table.version || !fits) {
      sendHome(other.version, other.lostWorkers);
    } else if (!atBarrier && table.version == 0 && hasRouted()) {
      // This worker was restarted, and has sent keys home since. They must not go back unguarded.
      table = allAtHome(other.version + 1);
    } else {
      table = other;
    }
  }

  private boolean hasRouted() {
    return IntStream.range(0, tuples.length()).anyMatch(group -> tuples.get(group) > 0);
  }

  KeyTable table() {
    return table;
  }

  void setPeers(List<Peer> members) {
    Peer[] byTask = new Peer[stage.tasks()];
    for (Peer peer : members) {
      peer.executors.stream()
          .filter(stage::covers)
          .forEach(task -> byTask[task - stage.firstTask] = peer);
    }
    peers = byTask;
  }

  boolean hasKeysHere() {
    return Arrays.stream(table.owners).anyMatch(ownTasks::contains);
  }

  /** Tells whether something holds of every other extra worker that has keys. */
  boolean allOwners(Predicate<Peer> test) {
    Peer[] byTask = peers;
    return Arrays.stream(table.owners)
        .mapToObj(task -> byTask[task - stage.firstTask])
        .allMatch(peer -> peer == null || peer.number == 0 || test.test(peer));
  }

  Message report() {
    return new Message()
        .text(Proto.KeyedStage.COMPONENT, component)
        .number(Proto.KeyedStage.LAST_TASK, stage.lastTask)
        .child(Proto.KeyedStage.TABLE, table.encode())
        .packed(Proto.KeyedStage.TUPLES, tuples.length(), tuples::get);
  }
}
