package weir.probe;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.channels.Channels;
import org.junit.jupiter.api.Test;

class CommandsTest {
  private static boolean feed(Commands commands, int... values) throws IOException {
    byte[] bytes = new byte[values.length];
    for (int i = 0; i < values.length; i++) {
      bytes[i] = (byte) values[i];
    }
    return commands.read(Channels.newChannel(new ByteArrayInputStream(bytes)));
  }

  @Test
  void anExitCountsOnceItIsWhole() throws IOException {
    Commands commands = new Commands();
    assertFalse(feed(commands, 0, 0));
    assertFalse(feed(commands, 0, 2, 8));
    assertTrue(feed(commands, 1));
    assertFalse(feed(commands, 0, 0, 0, 2, 8, 0));
  }

  @Test
  void fieldsOfALaterSidecarArePassedOver() throws IOException {
    assertFalse(feed(new Commands(), 0, 0, 0, 6, 16, 1, 26, 2, 8, 1));
    assertTrue(feed(new Commands(), 0, 0, 0, 7, 37, 8, 8, 8, 8, 8, 1));
  }

  @Test
  void whatIsNoCommandEndsTheConnectionAndNotTheWorker() {
    assertThrows(IOException.class, () -> feed(new Commands(), 'H', 'T', 'T', 'P'));
    assertThrows(IOException.class, () -> feed(new Commands(), 0, 0, 0, 4, 8, 1, 26, 9));
    assertThrows(IOException.class, () -> feed(new Commands(), 0, 0, 0, 1, 8));
  }
}
