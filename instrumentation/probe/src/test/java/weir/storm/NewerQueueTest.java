package weir.storm;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.File;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/**
 * Runs the wake signal on stand-ins for Storm 3's queue: other constructors, and a control lane.
 */
@Timeout(120)
class NewerQueueTest {
  private static final String METRICS =
      """
      package org.apache.storm.utils;
      public class JCQueueMetrics {
        public final long[] counts = new long[2];
        public JCQueueMetrics(String a, String b, String c, int d, int e,
            Object registry, Object main, Object overflow, Object control) {}
        public void notifyArrivals(long count) { counts[0] += count; }
        public void notifyUnknownToWeir() { counts[1]++; }
      }
      """;

  private static final String QUEUE =
      """
      package org.apache.storm.utils;
      import java.util.List;
      import org.apache.storm.shade.org.jctools.queues.MpscArrayQueue;
      public class JCQueue {
        public final List<JCQueueMetrics> jcqMetrics;
        private final MpscArrayQueue<Object> recvQueue = new MpscArrayQueue<>(8);
        private final MpscArrayQueue<Object> controlQueue;
        public JCQueue(JCQueueMetrics metrics, boolean lane) {
          jcqMetrics = List.of(metrics);
          controlQueue = lane ? new MpscArrayQueue<>(8) : null;
        }
        public boolean isEmptyOverflow() { return true; }
        public void publish(Object tuple) {
          recvQueue.offer(tuple);
          jcqMetrics.forEach(metrics -> metrics.notifyArrivals(1));
          jcqMetrics.forEach(JCQueueMetrics::notifyUnknownToWeir);
        }
      }
      """;

  private static final String WORKER =
      """
      package weir.storm;
      import java.util.concurrent.*;
      import org.apache.storm.utils.*;
      public class Worker implements Callable<String> {
        public String call() throws Exception {
          JCQueueMetrics metrics = new JCQueueMetrics("", "", "", 0, 0, null, null, null, null);
          JCQueue queue = new JCQueue(metrics, false);
          weir.probe.WakeSignal signal = QueueSignal.attach(queue);
          FutureTask<String> parked = new FutureTask<>(() -> {
            signal.await(TimeUnit.DAYS.toNanos(1));
            return "woken";
          });
          Thread reader = new Thread(parked);
          reader.start();
          while (reader.getState() != Thread.State.TIMED_WAITING) {
            Thread.yield();
          }
          queue.publish("a tuple");
          return parked.get() + ", counted " + java.util.Arrays.toString(metrics.counts)
              + ", with a lane " + QueueSignal.attach(new JCQueue(metrics, true));
        }
      }
      """;

  @Test
  void signalsWithAnyConstructorAndNeverWithAControlLane(@TempDir Path folder) throws Exception {
    String classPath = System.getProperty("java.class.path");
    String[] arguments = {
      "-proc:none",
      "-cp",
      classPath,
      "-d",
      folder.toString(),
      Files.writeString(folder.resolve("JCQueueMetrics.java"), METRICS).toString(),
      Files.writeString(folder.resolve("JCQueue.java"), QUEUE).toString(),
      Files.writeString(folder.resolve("Worker.java"), WORKER).toString()
    };
    assertEquals(0, ToolProvider.getSystemJavaCompiler().run(null, null, null, arguments));

    List<URL> path = new ArrayList<>(List.of(folder.toUri().toURL()));
    for (String entry : classPath.split(File.pathSeparator)) {
      path.add(Path.of(entry).toUri().toURL());
    }
    try (URLClassLoader loader =
        URLClassLoader.newInstance(
            path.toArray(URL[]::new), ClassLoader.getPlatformClassLoader())) {
      Object worker = loader.loadClass("weir.storm.Worker").getConstructor().newInstance();
      assertEquals("woken, counted [1, 1], with a lane null", ((Callable<?>) worker).call());
    }
  }
}
