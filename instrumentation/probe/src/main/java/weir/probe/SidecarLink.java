package weir.probe;

import java.io.Closeable;
import java.io.IOException;
import java.util.function.Supplier;

/** The connection to the sidecar. No call blocks, whatever the sidecar does. */
interface SidecarLink extends Closeable {
  /** Returns the best link that this JVM can have to the sidecar whose socket is at a path. */
  static SidecarLink to(String socket) throws ReflectiveOperationException {
    try {
      return new SocketLink(socket);
    } catch (ClassNotFoundException beforeJava16) {
      return new FileLink(socket + ".d");
    }
  }

  static byte[] greeting() {
    return new byte[] {'W', 'E', 'I', 'R', 1};
  }

  /**
   * Sends a report, connecting first if need be. Returns whether the sidecar asks the worker to
   * exit.
   */
  boolean offer(Supplier<Message> report) throws IOException;

  /** Reads what has come since, and sends nothing. It returns as an offer does. */
  boolean listen() throws IOException;

  /** Returns the commands that were found. */
  Commands commands();
}
