package weir.probe;

import java.io.ByteArrayOutputStream;
import java.nio.charset.StandardCharsets;
import java.util.function.IntToLongFunction;

/** Writes a protobuf message. A library would clash with whichever version a topology brings. */
final class Message {
  private static final int VARINT = 0;
  private static final int FIXED = 1;
  private static final int DELIMITED = 2;

  private final ByteArrayOutputStream out = new ByteArrayOutputStream();

  Message number(int field, long value) {
    varint(field << 3 | VARINT);
    varint(value);
    return this;
  }

  /** Leaves out a negative value, which stands for unknown. */
  Message ifKnown(int field, long value) {
    return value < 0 ? this : number(field, value);
  }

  /** Writes a list of so many numbers. */
  Message packed(int field, int count, IntToLongFunction valueAt) {
    Message values = new Message();
    for (int i = 0; i < count; i++) {
      values.varint(valueAt.applyAsLong(i));
    }
    return child(field, values);
  }

  Message real(int field, double value) {
    varint(field << 3 | FIXED);
    for (int shift = 0; shift < Long.SIZE; shift += Byte.SIZE) {
      out.write((int) (Double.doubleToLongBits(value) >>> shift));
    }
    return this;
  }

  Message text(int field, String value) {
    return delimited(field, value.getBytes(StandardCharsets.UTF_8));
  }

  Message child(int field, Message value) {
    return delimited(field, value.bytes());
  }

  byte[] bytes() {
    return out.toByteArray();
  }

  private Message delimited(int field, byte[] value) {
    varint(field << 3 | DELIMITED);
    varint(value.length);
    out.write(value, 0, value.length);
    return this;
  }

  private void varint(long value) {
    long rest = value;
    while ((rest & ~0x7FL) != 0) {
      out.write((int) (rest & 0x7F) | 0x80);
      rest >>>= 7;
    }
    out.write((int) rest);
  }
}
