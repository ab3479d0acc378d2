package weir.probe;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** Gives up real-time priorities, which takes no privilege. Java has no call for it. */
final class Demotion {
  private static final String ALLOWED = "Cpus_allowed_list:";

  private Demotion() {}

  static void of(List<Long> threads, Consumer<String> log) {
    try {
      boolean done = true;
      for (long thread : threads) {
        // Only a privileged process could clear the flag that -R keeps.
        done &= run("chrt", "-R", "-o", "-p", "0", Long.toString(thread));
      }
      for (long thread : threads) {
        done &= run("taskset", "-pc", allowedCores(), Long.toString(thread));
      }
      log.accept(
          "real-time threads need a sidecar to keep them to their grants, and "
              + (done ? "are ordinary ones now" : "not all could be demoted"));
    } catch (IOException failure) {
      log.accept("with no sidecar, demoting real-time threads takes util-linux: " + failure);
    } catch (InterruptedException stopped) {
      Thread.currentThread().interrupt();
    }
  }

  private static String allowedCores() throws IOException {
    for (String line : Files.readAllLines(Paths.get("/proc", "self", "status"))) {
      if (line.startsWith(ALLOWED)) {
        return line.substring(ALLOWED.length()).trim();
      }
    }
    throw new IOException("the kernel does not say which cores the worker may use");
  }

  private static boolean run(String... command) throws IOException, InterruptedException {
    Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
    return process.waitFor(5, TimeUnit.SECONDS) && process.exitValue() == 0;
  }
}
