package weir.probe;

import java.io.IOException;
import java.net.ProtocolFamily;
import java.net.SocketAddress;
import java.net.StandardProtocolFamily;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.util.function.Supplier;

/** The link through a Unix socket. */
final class SocketLink implements SidecarLink {
  private final SocketAddress address;
  private Commands commands = new Commands();
  private SocketChannel channel;
  private ByteBuffer unsent;

  /** Fails on a JVM without Unix sockets. They came with Java 16, hence the reflection. */
  SocketLink(String path) throws ReflectiveOperationException {
    Class<?> unixAddress = Class.forName("java.net.UnixDomainSocketAddress");
    address = (SocketAddress) unixAddress.getMethod("of", String.class).invoke(null, path);
  }

  /** While the last report is still on its way none is made: totals lose nothing by waiting. */
  @Override
  public boolean offer(Supplier<Message> report) throws IOException {
    try {
      if (channel == null) {
        connect();
      }
      if (channel.finishConnect() && commands.read(channel)) {
        return true;
      }
      if (channel.isConnected() && flush()) {
        byte[] body = report.get().bytes();
        unsent = ByteBuffer.allocate(Integer.BYTES + body.length).putInt(body.length).put(body);
        unsent.flip();
        flush();
      }
      return false;
    } catch (IOException failure) {
      close();
      throw failure;
    }
  }

  @Override
  public boolean listen() throws IOException {
    try {
      return channel != null && channel.isConnected() && commands.read(channel);
    } catch (IOException failure) {
      close();
      throw failure;
    }
  }

  @Override
  public Commands commands() {
    return commands;
  }

  private void connect() throws IOException {
    try {
      ProtocolFamily unix = StandardProtocolFamily.valueOf("UNIX");
      channel =
          (SocketChannel)
              SocketChannel.class.getMethod("open", ProtocolFamily.class).invoke(null, unix);
    } catch (ReflectiveOperationException failure) {
      throw new IOException("cannot open a Unix socket", failure);
    }
    channel.configureBlocking(false);
    channel.connect(address);
    unsent = ByteBuffer.wrap(SidecarLink.greeting());
    commands = new Commands();
  }

  private boolean flush() throws IOException {
    int written = 1;
    while (unsent.hasRemaining() && written > 0) {
      written = channel.write(unsent);
    }
    return !unsent.hasRemaining();
  }

  @Override
  public void close() throws IOException {
    SocketChannel open = channel;
    channel = null;
    if (open != null) {
      open.close();
    }
  }
}
