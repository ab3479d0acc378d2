package weir.dev;

import java.lang.reflect.Field;
import java.net.BindException;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.apache.storm.messaging.IConnection;
import org.apache.storm.messaging.IConnectionCallback;
import org.apache.storm.messaging.netty.Context;
import org.apache.storm.shade.io.netty.bootstrap.ServerBootstrap;
import org.apache.storm.shade.io.netty.channel.Channel;
import org.apache.storm.shade.io.netty.channel.ChannelFuture;
import org.apache.storm.shade.io.netty.channel.ServerChannel;
import org.apache.storm.shade.io.netty.channel.group.ChannelGroup;

/**
 * A {@code storm.messaging.transport} that is Storm's own Netty transport, listening on loopback.
 *
 * <p>Storm's server binds every interface in its constructor. Moving its listener straight
 * afterwards leaves the data path exactly as in production, which matters to benchmarks.
 */
public final class LoopbackMessaging extends Context {
  private static final long RELEASE_TIMEOUT_NANOS = TimeUnit.SECONDS.toNanos(10);

  @Override
  public synchronized IConnection bind(
      String topologyId, int port, IConnectionCallback receiver, Supplier<Object> greeting) {
    try {
      InetSocketAddress address = Loopback.own(port);
      IConnection server = super.bind(topologyId, port, receiver, greeting);
      ChannelGroup channels = field(server, "allChannels", ChannelGroup.class);
      channels.close(LoopbackMessaging::exposed).awaitUninterruptibly();
      channels.add(listen(field(server, "bootstrap", ServerBootstrap.class), address));
      return server;
    } catch (ReflectiveOperationException | UnknownHostException e) {
      // This ends the worker, which is better than leaving it open to the network.
      throw new IllegalStateException("cannot confine worker port " + port + " to loopback", e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException("interrupted while binding worker port " + port, e);
    }
  }

  private static boolean exposed(Channel channel) {
    return channel instanceof ServerChannel
        || !(channel.remoteAddress() instanceof InetSocketAddress peer
            && peer.getAddress().isLoopbackAddress());
  }

  private static Channel listen(ServerBootstrap bootstrap, InetSocketAddress address)
      throws InterruptedException {
    long start = System.nanoTime();
    while (true) {
      ChannelFuture bound = bootstrap.bind(address).await();
      if (bound.isSuccess()) {
        return bound.channel();
      }
      // A closed channel keeps its port until its selector next wakes.
      if (!(bound.cause() instanceof BindException)
          || System.nanoTime() - start > RELEASE_TIMEOUT_NANOS) {
        throw new IllegalStateException("cannot listen on " + address, bound.cause());
      }
      Thread.sleep(5);
    }
  }

  private static <T> T field(Object owner, String name, Class<T> type)
      throws ReflectiveOperationException {
    Field field = owner.getClass().getDeclaredField(name);
    field.setAccessible(true);
    return type.cast(field.get(owner));
  }
}
