package weir.dev;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import org.apache.storm.utils.Utils;

/** Decides where a daemon or worker of the local cluster listens. */
final class Loopback {
  private Loopback() {}

  /** The address that this JVM advertises, which is where its peers will look for it. */
  static InetSocketAddress own(int port) throws UnknownHostException {
    return of(Utils.hostname(), port);
  }

  static InetSocketAddress of(String host, int port) throws UnknownHostException {
    InetAddress address = InetAddress.getByName(host);
    if (!address.isLoopbackAddress()) {
      throw new IllegalStateException(
          "storm.local.hostname is " + host + ", but the local cluster listens on loopback only");
    }
    return new InetSocketAddress(address, port);
  }
}
