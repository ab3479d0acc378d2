package weir.samples;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.function.Supplier;

/** Follows the file to which a driver appends changes of rate. With no file, nothing is offered. */
final class RatesFile implements Supplier<Schedule> {
  private final Path path;
  private long size;
  private volatile Schedule schedule = Schedule.parse("");

  RatesFile(Path dir) {
    path = dir.resolve("rates.txt");
    try {
      refresh();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  void refresh() throws IOException {
    long current = path.toFile().length();
    if (current != size) {
      try {
        schedule = Schedule.parse(TextFiles.read(path));
      } catch (IllegalArgumentException e) {
        throw new IOException(path + ": " + e.getMessage(), e);
      }
      size = current;
    }
  }

  @Override
  public Schedule get() {
    return schedule;
  }
}
