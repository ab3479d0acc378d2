package weir.probe;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.TimeUnit;

/**
 * The CPU that the worker's container may use: the lowest quota of its cgroups, of version 1 or 2,
 * or else the cores that it may run on. It is for the reporter's thread.
 */
final class CpuLimit {
  private static final String ALLOWED = "Cpus_allowed_list:";

  private final Path proc;
  private final String workerId;

  /** They are looked up before the first report, and so before the sidecar adds a group. */
  private List<Path> groups;

  /** proc is the process's folder in /proc. The worker's id is null if the engine gives none. */
  CpuLimit(Path proc, String workerId) {
    this.proc = proc;
    this.workerId = workerId;
  }

  /** It is empty where the kernel does not say. */
  Message report() {
    try {
      if (groups == null) {
        groups = findGroups();
      }
      return read();
    } catch (IOException | RuntimeException unreadable) {
      return new Message();
    }
  }

  private Message read() throws IOException {
    List<String> status = words(proc.resolve("status"));
    String allowed = status.get(status.indexOf(ALLOWED) + 1);
    double cores = countCores(allowed);
    Message limit =
        new Message().real(Proto.CpuLimit.CORES, cores).text(Proto.CpuLimit.ID, "cores " + allowed);
    for (Path group : groups) {
      List<String> quota = quotaOf(group);
      if (quota.isEmpty()) {
        continue;
      }
      long period = Long.parseLong(quota.get(1));
      double own = Double.parseDouble(quota.get(0)) / period;
      if (own < cores) {
        cores = own;
        limit = describe(group, own, period);
      }
    }
    return limit;
  }

  /** Returns the microseconds allowed and those of the period, or nothing if there is no quota. */
  private static List<String> quotaOf(Path group) throws IOException {
    List<String> quota = new ArrayList<>(words(group.resolve("cpu.max")));
    quota.addAll(words(group.resolve("cpu.cfs_quota_us")));
    quota.addAll(words(group.resolve("cpu.cfs_period_us")));
    return quota.size() == 2 && quota.get(0).matches("\\d+") ? quota : Collections.emptyList();
  }

  private static Message describe(Path group, double cores, long periodMicros) throws IOException {
    List<String> stat = words(group.resolve("cpu.stat"));
    long micros = figure(stat, "throttled_usec");
    long throttled =
        Math.max(TimeUnit.MICROSECONDS.toNanos(micros), figure(stat, "throttled_time"));
    // Its path is "/" in every container.
    return new Message()
        .real(Proto.CpuLimit.CORES, cores)
        .text(Proto.CpuLimit.ID, "cgroup " + Files.getAttribute(group, "unix:ino"))
        .ifKnown(Proto.CpuLimit.THROTTLED, throttled)
        .ifKnown(
            Proto.CpuLimit.THROTTLED_PERIODS,
            TimeUnit.MICROSECONDS.toNanos(figure(stat, "nr_throttled") * periodMicros));
  }

  private static long figure(List<String> stat, String key) {
    int at = stat.indexOf(key);
    return at < 0 ? -1 : Long.parseLong(stat.get(at + 1));
  }

  /** The list is like "0-3,8". */
  private static int countCores(String list) {
    int count = 0;
    for (String range : list.split(",")) {
      String[] ends = range.split("-");
      count += Integer.parseInt(ends[ends.length - 1]) - Integer.parseInt(ends[0]) + 1;
    }
    return count;
  }

  /** Returns the folders of the process's groups and of those above them, in each CPU hierarchy. */
  private List<Path> findGroups() throws IOException {
    List<Path> found = new ArrayList<>();
    List<String> mounts = lines(proc.resolve("mountinfo"));
    for (String membership : lines(proc.resolve("cgroup"))) {
      String[] parts = membership.split(":", 3);
      for (String mount : mounts) {
        List<String> fields = Arrays.asList(mount.split(" "));
        String type = fields.get(fields.indexOf("-") + 1);
        boolean holdsIt =
            parts[1].isEmpty()
                ? "cgroup2".equals(type)
                : "cgroup".equals(type)
                    && hasCpu(parts[1])
                    && hasCpu(fields.get(fields.size() - 1));
        if (holdsIt) {
          addGroups(Paths.get(parts[2]), Paths.get(fields.get(3)), fields.get(4), found);
        }
      }
    }
    return found;
  }

  private void addGroups(Path own, Path mountedRoot, String mountPoint, List<Path> found) {
    for (Path group = own;
        group != null && group.startsWith(mountedRoot);
        group = group.getParent()) {
      // Storm's resource isolation makes a group for each worker, which does not bound the others.
      if (workerId == null || !group.toString().contains(workerId)) {
        found.add(Paths.get(mountPoint).resolve(mountedRoot.relativize(group)));
      }
    }
  }

  private static boolean hasCpu(String controllers) {
    return Arrays.asList(controllers.split(",")).contains("cpu");
  }

  private static List<String> words(Path file) throws IOException {
    String text = String.join(" ", lines(file)).trim();
    return text.isEmpty() ? Collections.emptyList() : Arrays.asList(text.split("\\s+"));
  }

  private static List<String> lines(Path file) throws IOException {
    return Files.exists(file)
        ? Files.readAllLines(file, StandardCharsets.ISO_8859_1)
        : Collections.emptyList();
  }
}
