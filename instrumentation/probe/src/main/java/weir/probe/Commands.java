package weir.probe;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ReadableByteChannel;

/** Reads the frames that the sidecar sends on one connection. Unknown fields are passed over. */
final class Commands {
  private static final int MAX_FRAME = 64 << 10;

  private final ByteBuffer received = ByteBuffer.allocate(Integer.BYTES + MAX_FRAME);
  private Steering steering;
  private DrainRequest drainRequest;
  private DrainRequest retireRequest;
  private DrainRequest barrierRequest;

  /** Takes what has arrived, and tells whether a whole command to exit was in it. */
  boolean read(ReadableByteChannel channel) throws IOException {
    if (channel.read(received) < 0) {
      throw new IOException("the sidecar closed the connection");
    }
    boolean exit = false;
    received.flip();
    while (received.remaining() >= Integer.BYTES) {
      int length = received.getInt(received.position());
      if (length < 0 || length > MAX_FRAME) {
        throw new IOException("a command is over the limit of " + MAX_FRAME + " bytes");
      }
      if (received.remaining() < Integer.BYTES + length) {
        break;
      }
      byte[] body = new byte[received.getInt()];
      received.get(body);
      Fields command = Fields.of(body);
      exit |= command.number(Proto.Command.EXIT) != 0;
      for (Fields latest : command.children(Proto.Command.STEERING)) {
        steering = Steering.of(latest);
      }
      for (Fields latest : command.children(Proto.Command.DRAIN)) {
        drainRequest = DrainRequest.of(latest);
      }
      for (Fields latest : command.children(Proto.Command.RETIRE)) {
        retireRequest = DrainRequest.of(latest);
      }
      for (Fields latest : command.children(Proto.Command.BARRIER)) {
        barrierRequest = DrainRequest.of(latest);
      }
    }
    received.compact();
    return exit;
  }

  /** Returns the latest steering that was read, or null. */
  Steering steering() {
    return steering;
  }

  /** Returns the latest request for a drain that was read, or null. */
  DrainRequest drainRequest() {
    return drainRequest;
  }

  /** Returns the latest request to empty this extra worker that was read, or null. */
  DrainRequest retireRequest() {
    return retireRequest;
  }

  /** Returns the latest request for a barrier that was read, or null. */
  DrainRequest barrierRequest() {
    return barrierRequest;
  }
}
