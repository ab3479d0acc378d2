package weir.probe;

import java.io.IOException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.channels.ReadableByteChannel;

/** Reads the frames that the sidecar sends on one connection. Unknown fields are passed over. */
final class Commands {
  private static final int MAX_FRAME = 4096;
  private static final int EXIT = 1;

  private final ByteBuffer received = ByteBuffer.allocate(Integer.BYTES + MAX_FRAME);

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
      exit |= asksToExit(ByteBuffer.wrap(body));
    }
    received.compact();
    return exit;
  }

  private static boolean asksToExit(ByteBuffer command) throws IOException {
    boolean exit = false;
    try {
      while (command.hasRemaining()) {
        long tag = varint(command);
        if ((tag & 7) != 0) {
          command.position(command.limit() - remainderAfter(tag, command));
        } else if (varint(command) != 0 && tag >>> 3 == EXIT) {
          exit = true;
        }
      }
    } catch (BufferUnderflowException cut) {
      throw new IOException("a command is cut short", cut);
    }
    return exit;
  }

  /** Returns how many bytes follow the value of a field that is not a varint. */
  private static int remainderAfter(long tag, ByteBuffer command) throws IOException {
    long type = tag & 7;
    long length = type == 1 ? Long.BYTES : type == 5 ? Integer.BYTES : -1;
    if (type == 2) {
      length = varint(command);
    }
    if (length < 0 || length > command.remaining()) {
      throw new IOException("a command is malformed");
    }
    return command.remaining() - (int) length;
  }

  private static long varint(ByteBuffer bytes) {
    long value = 0;
    for (int shift = 0; ; shift += 7) {
      byte next = bytes.get();
      value |= (next & 0x7FL) << shift;
      if (next >= 0) {
        return value;
      }
    }
  }
}
