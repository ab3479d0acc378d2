package weir.probe;

import java.io.IOException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Reads the numbers and the messages in a protobuf message. */
final class Fields {
  private final Map<Long, Long> numbers = new HashMap<>();
  private final Map<Long, List<byte[]>> bodies = new HashMap<>();

  private Fields() {}

  static Fields of(byte[] message) throws IOException {
    Fields fields = new Fields();
    ByteBuffer rest = ByteBuffer.wrap(message);
    try {
      while (rest.hasRemaining()) {
        long tag = varint(rest);
        long type = tag & 7;
        if (type == 0) {
          fields.numbers.put(tag >>> 3, varint(rest));
        } else if (type == 2) {
          byte[] body = take(rest, varint(rest));
          fields.bodies.computeIfAbsent(tag >>> 3, field -> new ArrayList<>()).add(body);
        } else {
          take(rest, type == 1 ? Long.BYTES : type == 5 ? Integer.BYTES : -1);
        }
      }
    } catch (BufferUnderflowException cut) {
      throw new IOException("a command is cut short", cut);
    }
    return fields;
  }

  long number(long field) {
    return numbers.getOrDefault(field, 0L);
  }

  /** Reads a packed list. */
  List<Long> numbers(long field) throws IOException {
    List<Long> list = new ArrayList<>();
    try {
      for (byte[] body : bodies.getOrDefault(field, Collections.emptyList())) {
        for (ByteBuffer rest = ByteBuffer.wrap(body); rest.hasRemaining(); ) {
          list.add(varint(rest));
        }
      }
    } catch (BufferUnderflowException cut) {
      throw new IOException("a command is cut short", cut);
    }
    return list;
  }

  List<Fields> children(long field) throws IOException {
    List<Fields> children = new ArrayList<>();
    for (byte[] body : bodies.getOrDefault(field, Collections.emptyList())) {
      children.add(of(body));
    }
    return children;
  }

  private static byte[] take(ByteBuffer rest, long length) throws IOException {
    if (length < 0 || length > rest.remaining()) {
      throw new IOException("a command is malformed");
    }
    byte[] taken = new byte[(int) length];
    rest.get(taken);
    return taken;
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
