package weir.probe;

import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.lang.management.MemoryType;
import java.lang.management.MemoryUsage;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;

/**
 * Reads the heap, and never causes a collection. It is for the reporter's thread.
 *
 * <p>An underestimate would let workers be merged that do not fit, so everything in use counts as
 * live, except what was allocated in the young generation since a recent collection.
 */
final class Heap {
  private static final long MAX_COLLECTION_AGE = TimeUnit.MINUTES.toNanos(5);

  private boolean running;
  private long runningSince;
  private long collections;
  private long watchedAt;
  private long collectedAt;
  private long trustedFor;

  /**
   * Notes any new collection. Caches fill as a worker starts, so one is trusted only for as long as
   * the executors had run before it.
   */
  void watch(boolean executorsRun, long now) {
    long count = Host.orUnknown(Heap::collections);
    if (count != collections) {
      collections = count;
      collectedAt = watchedAt;
      trustedFor = running ? Math.min(collectedAt - runningSince, MAX_COLLECTION_AGE) : 0;
    }
    if (!running) {
      runningSince = now;
    }
    running = executorsRun;
    watchedAt = now;
  }

  Message report(long now) {
    long limit = Runtime.getRuntime().maxMemory();
    return new Message()
        .ifKnown(Proto.Heap.LIVE, Host.orUnknown(() -> live(now)))
        .ifKnown(Proto.Heap.LIMIT, limit == Long.MAX_VALUE ? -1 : limit)
        .ifKnown(Proto.Heap.PAUSED, Host.orUnknown(Heap::paused));
  }

  private long live(long now) {
    boolean recent = trustedFor > 0 && now - collectedAt <= trustedFor;
    long before = collections();
    long live = sumPools(recent);
    // A collection moves objects between pools, so the sum may have missed some.
    return collections() == before ? live : Math.max(live, sumPools(recent));
  }

  private static long sumPools(boolean recentlyCollected) {
    long sum = 0;
    for (MemoryPoolMXBean pool : Beans.POOLS) {
      MemoryUsage collected = recentlyCollected && isYoung(pool) ? pool.getCollectionUsage() : null;
      sum += (collected == null ? pool.getUsage() : collected).getUsed();
    }
    return sum;
  }

  /** A collector without generations has one pool, all of which each collection covers. */
  private static boolean isYoung(MemoryPoolMXBean pool) {
    String name = pool.getName();
    return Beans.POOLS.size() == 1 || name.contains("Eden") || name.contains("Young");
  }

  /** Leaves out the beans that count the pauses within a concurrent cycle, which free nothing. */
  private static long collections() {
    long count = 0;
    for (GarbageCollectorMXBean collector : Beans.COLLECTORS) {
      String name = collector.getName();
      if (!name.endsWith(" Pauses") && !name.startsWith("G1 Concurrent")) {
        count += Math.max(0, collector.getCollectionCount());
      }
    }
    return count;
  }

  /** Leaves out the beans that time whole concurrent cycles, as ZGC's only one did until 17. */
  private static long paused() {
    long millis = -1;
    for (GarbageCollectorMXBean collector : Beans.COLLECTORS) {
      String name = collector.getName();
      long time = collector.getCollectionTime();
      if (time >= 0 && !name.endsWith(" Cycles") && !"ZGC".equals(name)) {
        millis = Math.max(millis, 0) + time;
      }
    }
    return TimeUnit.MILLISECONDS.toNanos(millis);
  }

  /** Looking them up may fail, which must not keep the probe from starting. */
  private static final class Beans {
    static final List<GarbageCollectorMXBean> COLLECTORS =
        ManagementFactory.getGarbageCollectorMXBeans();
    static final List<MemoryPoolMXBean> POOLS =
        ManagementFactory.getMemoryPoolMXBeans().stream()
            .filter(pool -> pool.getType() == MemoryType.HEAP)
            .collect(Collectors.toList());
  }
}
