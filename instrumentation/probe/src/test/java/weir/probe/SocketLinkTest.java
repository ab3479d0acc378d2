package weir.probe;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(60)
class SocketLinkTest {
  private static ServerSocketChannel listen(Path socket) throws IOException {
    Files.deleteIfExists(socket);
    return ServerSocketChannel.open(StandardProtocolFamily.UNIX)
        .bind(UnixDomainSocketAddress.of(socket));
  }

  private static void readGreeting(DataInputStream in) throws IOException {
    assertArrayEquals(new byte[] {'W', 'E', 'I', 'R', 1}, in.readNBytes(5));
  }

  private static String readFrame(DataInputStream in) throws IOException {
    return new Decoded(in.readNBytes(in.readInt())).text(1);
  }

  @Test
  void findsALateSidecarAndEachOneAfterIt(@TempDir Path folder) throws Exception {
    Path socket = folder.resolve("s");
    try (SocketLink link = new SocketLink(socket.toString())) {
      for (String sidecar : new String[] {"first", "second"}) {
        assertThrows(IOException.class, () -> link.offer(Message::new));
        try (ServerSocketChannel server = listen(socket)) {
          link.offer(() -> new Message().text(1, sidecar));
          try (DataInputStream in = new DataInputStream(Channels.newInputStream(server.accept()))) {
            readGreeting(in);
            assertEquals(sidecar, readFrame(in));
          }
        }
      }
    }
  }

  @Test
  void aSidecarThatDoesNotReadBlocksNothingAndTearsNoFrame(@TempDir Path folder) throws Exception {
    Path socket = folder.resolve("s");
    String overTheBuffer = "x".repeat(3 << 20);
    AtomicInteger made = new AtomicInteger();
    Supplier<Message> report = () -> new Message().text(1, made.incrementAndGet() + overTheBuffer);
    ByteArrayOutputStream received = new ByteArrayOutputStream();
    try (ServerSocketChannel server = listen(socket);
        SocketLink link = new SocketLink(socket.toString())) {
      for (int i = 0; i < 100; i++) {
        link.offer(report);
      }
      assertEquals(1, made.get());

      try (SocketChannel peer = server.accept()) {
        ByteBuffer buffer = ByteBuffer.allocate(1 << 16);
        while (received.size() < 2 * overTheBuffer.length() + 100) {
          received.write(buffer.array(), 0, peer.read(buffer.clear()));
          link.offer(report);
        }
      }
    }
    DataInputStream in = new DataInputStream(new ByteArrayInputStream(received.toByteArray()));
    readGreeting(in);
    assertEquals("1" + overTheBuffer, readFrame(in));
    assertEquals("2" + overTheBuffer, readFrame(in));
  }
}
