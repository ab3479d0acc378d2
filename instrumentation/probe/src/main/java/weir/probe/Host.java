package weir.probe;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.OperatingSystemMXBean;
import java.lang.management.ThreadMXBean;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.function.LongSupplier;

/** What the JVM and the kernel know of this process. Each figure is -1 where they cannot say. */
public final class Host {
  private Host() {}

  static long pid() {
    return idBehind("self");
  }

  /** Returns the kernel's id of the calling thread. */
  public static long kernelThreadId() {
    return idBehind("thread-self");
  }

  static long currentThreadCpu() {
    return orUnknown(() -> Threads.BEAN.getCurrentThreadCpuTime());
  }

  @SuppressWarnings("deprecation") // Its successor needs Java 19.
  static long threadCpu(Thread thread) {
    return orUnknown(() -> Threads.BEAN.getThreadCpuTime(thread.getId()));
  }

  /** To within the kernel's tick, for a thread of this process. It is 0 for one that has ended. */
  static long kernelThreadCpu(long thread) {
    try {
      String stat = readThreadFile(thread, "stat");
      String[] fields = stat.substring(stat.lastIndexOf(')') + 2).split(" ");
      return (Long.parseLong(fields[11]) + Long.parseLong(fields[12])) * 10_000_000;
    } catch (IOException | RuntimeException ended) {
      return 0;
    }
  }

  /** Returns the time for which a thread of this process has waited for a core. */
  static long runDelay(long thread) {
    try {
      return Long.parseLong(readThreadFile(thread, "schedstat").split(" ")[1]);
    } catch (IOException | RuntimeException notKept) {
      return -1;
    }
  }

  private static String readThreadFile(long thread, String name) throws IOException {
    Path file = Paths.get("/proc", "self", "task", Long.toString(thread), name);
    return new String(Files.readAllBytes(file), StandardCharsets.ISO_8859_1);
  }

  static long processCpu() {
    return orUnknown(
        () -> {
          OperatingSystemMXBean system = ManagementFactory.getOperatingSystemMXBean();
          return system instanceof com.sun.management.OperatingSystemMXBean
              ? ((com.sun.management.OperatingSystemMXBean) system).getProcessCpuTime()
              : -1;
        });
  }

  /** Looking it up takes longer than the reading does, and may fail. */
  private static final class Threads {
    static final ThreadMXBean BEAN = ManagementFactory.getThreadMXBean();
  }

  static long orUnknown(LongSupplier figure) {
    try {
      return figure.getAsLong();
    } catch (RuntimeException | LinkageError unsupported) {
      return -1;
    }
  }

  private static long idBehind(String link) {
    try {
      Path id = Files.readSymbolicLink(Paths.get("/proc", link)).getFileName();
      return id == null ? -1 : Long.parseLong(id.toString());
    } catch (IOException | RuntimeException notLinux) {
      return -1;
    }
  }
}
