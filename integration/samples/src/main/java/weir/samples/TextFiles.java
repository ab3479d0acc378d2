package weir.samples;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** What Java 8 lacks. */
final class TextFiles {
  private TextFiles() {}

  static String read(Path path) throws IOException {
    return new String(Files.readAllBytes(path), UTF_8);
  }

  static void write(Path path, String text) throws IOException {
    Files.write(path, text.getBytes(UTF_8));
  }
}
