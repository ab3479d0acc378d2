package weir.probe;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FileLinkTest {
  private static List<Path> files(Path folder) throws IOException {
    try (Stream<Path> all = Files.list(folder)) {
      return all.toList();
    }
  }

  @Test
  void waitsForTheFolderAndComesBackAfterARemoval(@TempDir Path run) throws Exception {
    Path folder = run.resolve("s.d");
    try (FileLink link = new FileLink(folder.toString())) {
      assertThrows(IOException.class, () -> link.offer(Message::new));
      Files.createDirectory(folder);
      link.offer(() -> new Message().text(1, "a"));
      Path first = files(folder).get(0);
      assertArrayEquals(
          HexFormat.of().parseHex("5745495201000000030a01615a04cff2"), Files.readAllBytes(first));

      Files.delete(first);
      assertThrows(IOException.class, () -> link.offer(Message::new));
      link.offer(Message::new);
      assertEquals(1, files(folder).size());
    }
    assertEquals(List.of(), files(folder));
  }

  @Test
  void obeysACommandAndFollowsNoLink(@TempDir Path run) throws Exception {
    Path folder = Files.createDirectory(run.resolve("s.d"));
    Path exit = Files.write(run.resolve("exit"), new byte[] {0, 0, 0, 2, 8, 1});
    try (FileLink link = new FileLink(folder.toString())) {
      assertFalse(link.offer(Message::new));
      Path commands = Path.of(files(folder).get(0) + ".commands");
      Files.createSymbolicLink(commands, exit);
      assertFalse(link.offer(Message::new));
      Files.delete(commands);
      Files.move(exit, commands);
      assertTrue(link.offer(Message::new));
    }
  }
}
