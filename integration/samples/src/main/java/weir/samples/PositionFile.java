package weir.samples;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;

/** Keeps a partition's progress across restarts, as "PARTITIONS COMMITTED COMPLETED". */
final class PositionFile {
  private final Path path;
  private final Partition partition;
  private String saved = "";

  PositionFile(Path dir, int index, int count) {
    path = dir.resolve("position-" + index + ".txt");
    partition = new Partition(index, count, load(path, count));
  }

  Partition partition() {
    return partition;
  }

  /** Writes only a change, so that a retiring worker does not overwrite its successor. */
  void save() throws IOException {
    String text =
        partition.count + " " + partition.committed() + " " + partition.completed() + "\n";
    if (!text.equals(saved)) {
      Recorder.replace(path, text);
      saved = text;
    }
  }

  private static long load(Path path, int count) {
    String text;
    try {
      text = TextFiles.read(path).trim();
    } catch (NoSuchFileException e) {
      return 0;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    if (!text.matches(count + " \\d{1,18} \\d+")) {
      throw new IllegalStateException(
          path + " holds '" + text + "', not the position of one of " + count + " spout tasks");
    }
    return Long.parseLong(text.split(" ")[1]);
  }
}
