package weir.probe;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs {@link #main} in a JVM of its own for each collector. */
@Timeout(300)
class HeapTest {
  private static final int MB = 1 << 20;
  private static final int BLOCKS_PER_MB = 64;
  private static final long MINUTE = TimeUnit.MINUTES.toNanos(1);
  private static final List<byte[]> KEPT = new ArrayList<>();

  @ParameterizedTest
  @ValueSource(strings = {"Serial", "Parallel", "G1", "Z"})
  void liveIsNeverTooLowAndLeavesOutNewGarbage(String collector) throws Exception {
    Process jvm =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:+Use" + collector + "GC",
                "-Xms256m",
                "-Xmx256m",
                "-Xmn96m",
                "-cp",
                System.getProperty("java.class.path"),
                HeapTest.class.getName())
            .redirectErrorStream(true)
            .start();
    String output = new String(jvm.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    assertEquals(0, jvm.waitFor(), output);
  }

  public static void main(String[] args) {
    Heap heap = new Heap();
    heap.watch(false, 0);
    keep(20);
    expectLive("before any collection", heap, 0, 20, 256);

    System.gc();
    keep(20);
    heap.watch(false, MINUTE);
    expectLive("after a collection during start-up", heap, MINUTE, 40, 256);

    heap.watch(true, MINUTE);
    heap.watch(true, 20 * MINUTE);
    keep(20);
    for (long before = collections(); collections() == before; ) {
      discard(1);
    }
    heap.watch(true, 20 * MINUTE);
    expectLive("after a collection that was not asked for", heap, 20 * MINUTE, 60, 256);

    System.gc();
    heap.watch(true, 21 * MINUTE);
    discard(40);
    expectLive("with new garbage", heap, 21 * MINUTE, 60, 90);

    keep(20);
    expectLive("long after the last collection", heap, 30 * MINUTE, 80, 256);

    long pausedBefore = pauseMillis();
    Decoded report = new Decoded(heap.report(30 * MINUTE).bytes());
    long limit = report.numbers(2).get(0) / MB;
    assertTrue(limit > 200 && limit <= 256, "a limit of " + limit + " MB");
    long paused = TimeUnit.NANOSECONDS.toMillis(report.numbers(3).get(0));
    assertTrue(paused >= pausedBefore && paused <= pauseMillis(), "paused for " + paused + " ms");
  }

  private static void expectLive(String when, Heap heap, long now, int minMb, int maxMb) {
    long live = new Decoded(heap.report(now).bytes()).numbers(1).get(0) / MB;
    assertTrue(live >= minMb && live <= maxMb, live + " MB live " + when);
  }

  private static void keep(int megabytes) {
    for (int i = 0; i < megabytes * BLOCKS_PER_MB; i++) {
      KEPT.add(new byte[MB / BLOCKS_PER_MB]);
    }
  }

  private static void discard(int megabytes) {
    for (int i = 0; i < megabytes; i++) {
      keep(1);
      KEPT.subList(KEPT.size() - BLOCKS_PER_MB, KEPT.size()).clear();
    }
  }

  private static long collections() {
    return ManagementFactory.getGarbageCollectorMXBeans().stream()
        .filter(bean -> !bean.getName().matches("ZGC.* Pauses"))
        .mapToLong(GarbageCollectorMXBean::getCollectionCount)
        .sum();
  }

  private static long pauseMillis() {
    return ManagementFactory.getGarbageCollectorMXBeans().stream()
        .filter(bean -> !bean.getName().matches("ZGC.* Cycles"))
        .mapToLong(GarbageCollectorMXBean::getCollectionTime)
        .sum();
  }
}
