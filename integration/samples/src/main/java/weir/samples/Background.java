package weir.samples;

import java.util.concurrent.locks.LockSupport;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Periodic work off the executors' threads, for as long as the worker lives. */
final class Background {
  private static final Logger LOG = LoggerFactory.getLogger(Background.class);

  interface Chore {
    void run() throws Exception;
  }

  private Background() {}

  /** Runs at whole multiples of the period on the wall clock, and so in step with other workers. */
  static void every(long millis, String name, Chore chore) {
    Thread thread = new Thread(() -> repeat(millis, chore), name);
    thread.setDaemon(true);
    thread.start();
  }

  private static void repeat(long millis, Chore chore) {
    boolean failing = false;
    while (!Thread.currentThread().isInterrupted()) {
      LockSupport.parkUntil((System.currentTimeMillis() / millis + 1) * millis);
      try {
        chore.run();
        failing = false;
      } catch (Exception e) {
        if (!failing) {
          LOG.warn("Failed, and will keep trying", e);
        }
        failing = true;
      }
    }
  }
}
