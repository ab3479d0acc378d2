package weir.probe;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;

/**
 * One worker's dealings with the others of an elastic topology. In each round it takes their
 * statuses, routes to those that are open and within reach, and sends its own status. Nothing here
 * needs the sidecar, Nimbus or ZooKeeper.
 */
public final class Peers {
  /** The time between two rounds. */
  public static final long ROUND_MILLIS = 100;

  /** A new worker's executors begin with this part of their share, and reach all of it in time. */
  private static final double FIRST_EASE = 0.1;

  private static final long EASE_NANOS = TimeUnit.SECONDS.toNanos(3);

  /** The routes that it keeps up to date. */
  public final SpreadRoutes routes;

  /** The same, for keyed stages. */
  public final KeyRoutes keys;

  /** It is null in a base worker. */
  public final Retirement retirement;

  private final Collection<ExecutorMeter> executors;
  private final Drain barrier;
  private final int number;
  private final PeerStatus own = new PeerStatus();

  /** The statuses that have come since the last round, by their senders' first tasks. */
  private final Map<Integer, PeerStatus> inbox = new ConcurrentHashMap<>();

  /** What each process that has ever been a peer says that it has sent here. */
  private final Map<Long, Long> sentHere = new HashMap<>();

  private final Map<ExecutorMeter, QueueWatch> queues = new HashMap<>();
  private final Map<ExecutorMeter, IdleWatch> idleWatches = new HashMap<>();
  private List<Peer> members = Collections.emptyList();
  private long emitted;
  private long easingSince;
  private boolean easing;
  private volatile List<Integer> extraWorkersInUse = Collections.emptyList();

  /**
   * Creates those of one worker.
   *
   * @param firstTask the lowest of this worker
   * @param number its number as an extra worker, or 0 for a base worker
   * @param messageTimeout in nanoseconds
   */
  public Peers(
      WorkerMeter meter,
      SpreadRoutes routes,
      KeyRoutes keys,
      int firstTask,
      int number,
      long messageTimeout) {
    this.routes = routes;
    this.keys = keys;
    this.number = number;
    barrier = meter.barrier();
    executors = meter.executors();
    retirement = number > 0 ? new Retirement(messageTimeout) : null;
    own.topology = meter.topology().hashCode();
    own.firstTask = firstTask;
    own.process = ThreadLocalRandom.current().nextLong(1, Long.MAX_VALUE);
  }

  /** Takes a status from the network. Any thread may call this. */
  public void receive(byte[] message) throws IOException {
    PeerStatus status = PeerStatus.decode(message);
    if (status.topology == own.topology) {
      inbox.put(status.firstTask, status);
    }
  }

  /**
   * Does a round.
   *
   * @param latest the other workers that are assigned
   * @param mayOpen whether this worker is assigned too, and its probe counts its tuples
   * @param hasUnsent whether tuples wait to leave this worker
   */
  public void exchange(List<Peer> latest, boolean mayOpen, boolean hasUnsent, long now) {
    List<Peer> gone = new ArrayList<>(members);
    gone.removeAll(latest);
    members = new ArrayList<>(latest);
    listen(now);
    describeSelf(mayOpen, now);
    route(gone, now);
    if (retirement != null && retirement.isClosed(now)) {
      retirement.observe(sentByPeers(now), isIdle() && !hasUnsent && !keys.hasKeysHere(), now);
    }
    members.forEach(this::tell);
  }

  private void listen(long now) {
    for (Peer peer : members) {
      PeerStatus status = inbox.remove(peer.executors.get(0));
      if (status != null) {
        peer.hear(status, now);
        keys.merge(status.keyTables, barrier.isRequested(now));
        if (retirement != null && status.heardProcess == own.process) {
          sentHere.put(status.process, status.sent);
        }
      }
      peer.connected = peer.link.carriesTuples();
    }
  }

  private void describeSelf(boolean mayOpen, long now) {
    boolean open = executors.stream().allMatch(ExecutorMeter::isRunning);
    List<Peer> base = members.stream().filter(p -> p.number == 0).collect(Collectors.toList());
    own.ease = 1;
    if (retirement != null) {
      // Its acks and its output go to the base workers.
      open &= mayOpen && !retirement.isClosed(now) && !base.isEmpty();
      open &= base.stream().allMatch(peer -> peer.isReachable(own.process, now));
      // Its first tuple for a worker that it has yet to reach would send that one's keys home.
      open &= own.open || keys.allOwners(peer -> peer.isReachable(own.process, now));
      if (!easing && open && base.stream().allMatch(peer -> peer.status.sends)) {
        easing = true;
        easingSince = now;
      }
      double elapsed = easing ? (double) (now - easingSince) / EASE_NANOS : 0;
      own.ease = Math.min(1, FIRST_EASE + (1 - FIRST_EASE) * elapsed);
    }
    if (open != own.open) {
      own.open = open;
      own.epoch++;
    }
    own.emits = routes.measureEmits();
    for (ExecutorMeter executor : executors) {
      if (routes.covers(executor.firstTask())) {
        double wait = queues.computeIfAbsent(executor, QueueWatch::new).measureWait();
        own.waits.put(executor.firstTask(), wait);
      }
    }
  }

  private void route(List<Peer> gone, long now) {
    List<Peer> usable = new ArrayList<>();
    List<Peer> closed = new ArrayList<>();
    List<Peer> silent = new ArrayList<>(gone);
    for (Peer peer : members) {
      if (peer.isReachable(own.process, now) && peer.status.open) {
        usable.add(peer);
      } else {
        (peer.isHeard(now) ? closed : silent).add(peer);
      }
    }
    members.forEach(peer -> peer.reviewKeys(usable.contains(peer), now));
    keys.setPeers(members);

    // A table must never hold a worker that refuses tuples, so these go in this order.
    usable.forEach(peer -> peer.setAdmits(true));
    routes.update(own, new ArrayList<>(executors), usable, closed);
    closed.forEach(peer -> peer.setAdmits(false));
    silent.forEach(peer -> peer.setAdmits(false));

    for (Peer peer : silent) {
      if (peer.number > 0 && (!peer.connected || gone.contains(peer))) {
        peer.link.liftBackpressure();
      }
    }
    gone.forEach(peer -> peer.link.close());
    extraWorkersInUse =
        usable.stream().map(peer -> peer.number).filter(n -> n > 0).collect(Collectors.toList());
  }

  /** Returns -1 until every peer has heard that this worker is closed, and so has stopped. */
  private long sentByPeers(long now) {
    for (Peer peer : members) {
      if (!peer.isHeard(now)
          || peer.status.heardProcess != own.process
          || peer.status.heardEpoch != own.epoch) {
        return -1;
      }
    }
    return sentHere.values().stream().mapToLong(Long::longValue).sum();
  }

  /** Tells whether no executor has worked or emitted since it was last asked. */
  private boolean isIdle() {
    long before = emitted;
    emitted = executors.stream().mapToLong(ExecutorMeter::totalEmitted).sum();
    boolean idle = emitted == before;
    for (ExecutorMeter executor : executors) {
      // Each must be asked, as it compares with its last answer.
      idle &= idleWatches.computeIfAbsent(executor, ExecutorMeter::newIdleWatch).wasIdle();
    }
    return idle;
  }

  private void tell(Peer peer) {
    own.heardProcess = peer.status == null ? 0 : peer.status.process;
    own.heardEpoch = peer.status == null ? 0 : peer.status.epoch;
    own.sends = peer.admits();
    own.sent = peer.sent();
    own.keyTables =
        keys.newsFor(peer.status == null ? Collections.emptyList() : peer.status.keyTables);
    peer.link.send(own.encode());
  }

  /** For the reporter's thread. */
  void report(Message report, long now) {
    keys.report(report, number);
    if (retirement == null) {
      extraWorkersInUse.forEach(peer -> report.number(Proto.Report.EXTRA_WORKERS, peer));
    } else {
      retirement.report(report.number(Proto.Report.MAY_RETIRE, 1), now);
    }
  }
}
