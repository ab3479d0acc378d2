package weir.probe;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.OperatingSystemMXBean;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.function.LongSupplier;

/** What the JVM and the kernel know of this process. Each figure is -1 where they cannot say. */
final class Host {
  private Host() {}

  static long pid() {
    return idBehind("self");
  }

  static long kernelThreadId() {
    return idBehind("thread-self");
  }

  static long currentThreadCpu() {
    return orUnknown(() -> ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime());
  }

  @SuppressWarnings("deprecation") // Its successor needs Java 19.
  static long threadCpu(Thread thread) {
    return orUnknown(() -> ManagementFactory.getThreadMXBean().getThreadCpuTime(thread.getId()));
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

  private static long orUnknown(LongSupplier figure) {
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
