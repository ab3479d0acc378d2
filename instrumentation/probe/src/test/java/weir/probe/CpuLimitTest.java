package weir.probe;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CpuLimitTest {
  @TempDir Path root;

  private void write(String folder, String file, String text) throws IOException {
    Files.writeString(Files.createDirectories(root.resolve(folder)).resolve(file), text + "\n");
  }

  private void process(String cgroup, String mountedRoot, String filesystem) throws IOException {
    write("proc", "status", "Name:\tjava\nCpus_allowed_list:\t0-5,8,10\nMems_allowed:\t1");
    write("proc", "cgroup", cgroup);
    write(
        "proc",
        "mountinfo",
        "20 1 8:1 / / rw - ext4 /dev/sda rw\n"
            + String.format("30 20 0:9 %s %s/cg rw shared:4 - %s", mountedRoot, root, filesystem));
  }

  private Decoded report() {
    return new Decoded(new CpuLimit(root.resolve("proc"), "f00d").report().bytes());
  }

  private static double cores(Decoded limit) {
    return Double.longBitsToDouble(limit.numbers(1).get(0));
  }

  @Test
  void version2GivesTheLowestQuotaAboveTheWorkersOwnGroup() throws IOException {
    process("0::/pod/supervisor/6700-f00d", "/", "cgroup2 cgroup2 rw");
    write("cg/pod/supervisor/6700-f00d", "cpu.max", "50000 100000");
    write("cg/pod/supervisor", "cpu.max", "max 100000");
    write("cg/pod", "cpu.max", "250000 100000");
    write("cg/pod", "cpu.stat", "usage_usec 9\nnr_throttled 3\nthrottled_usec 70");
    write("cg", "cpu.max", "400000 100000");
    Decoded pod = report();
    assertEquals(2.5, cores(pod));
    assertEquals(List.of(70_000L), pod.numbers(3));
    assertEquals(List.of(300_000_000L), pod.numbers(4));

    write("cg/pod", "cpu.max", "max 100000");
    assertEquals(4, cores(report()));
    assertEquals(List.of(), report().numbers(3));
    assertNotEquals(pod.text(2), report().text(2));
  }

  @Test
  void version1InAContainerThatSeesOnlyItsOwnGroup() throws IOException {
    process(
        "5:cpuset:/other\n4:cpu,cpuacct:/docker/abc\n0::/",
        "/docker/abc",
        "cgroup cgroup rw,cpu,cpuacct");
    write("cg", "cpu.cfs_quota_us", "75000");
    write("cg", "cpu.cfs_period_us", "50000");
    write("cg", "cpu.stat", "nr_periods 9\nnr_throttled 2\nthrottled_time 123");
    assertEquals(1.5, cores(report()));
    assertEquals(List.of(123L), report().numbers(3));

    write("cg", "cpu.cfs_quota_us", "-1");
    assertEquals(8, cores(report()));
    assertEquals("cores 0-5,8,10", report().text(2));
  }

  @Test
  void itIsUnknownWithoutProc() {
    assertEquals(List.of(), report().numbers(1));
  }
}
