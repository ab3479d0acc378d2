package weir.storm;

import com.esotericsoftware.kryo.io.Output;
import java.io.ByteArrayOutputStream;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.storm.serialization.KryoValuesDeserializer;
import org.apache.storm.serialization.KryoValuesSerializer;
import weir.probe.StreamSample;

/** Writes a tuple's values and reads them back, as two workers of the topology would. */
final class RoundTrip {
  /** A copy of a larger tuple could cost the worker its heap. */
  private static final int MAX_BYTES = 1 << 20;

  private static final int BUFFER_BYTES = 4096;
  private static final int MAX_CAUSES = 32;
  private static final int MAX_MESSAGE = 200;

  private final Map<String, Object> conf;

  /** Kryo is for one thread at a time. */
  private final AtomicBoolean busy = new AtomicBoolean();

  private KryoValuesSerializer writer;
  private KryoValuesDeserializer reader;

  RoundTrip(Map<String, Object> conf) {
    this.conf = conf;
  }

  /** Never waits and never throws. While another thread is at it, the sample stays due. */
  void attempt(List<Object> values, StreamSample sample) {
    if (!busy.compareAndSet(false, true)) {
      return;
    }
    long started = System.nanoTime();
    BoundedBytes bytes = new BoundedBytes();
    try {
      copy(values, bytes);
      sample.pass();
    } catch (Throwable failure) { // Serializers are user code, and a cycle overflows the stack.
      // Kryo may have been left in the middle of an object.
      writer = null;
      Throwable cause = rootCause(failure);
      if (!bytes.overflowed && !(cause instanceof OutOfMemoryError)) {
        sample.fail(describe(cause));
      }
    } finally {
      sample.tried(started, System.nanoTime());
      busy.set(false);
    }
  }

  private void copy(List<Object> values, BoundedBytes bytes) {
    if (writer == null) {
      reader = new KryoValuesDeserializer(conf);
      writer = new KryoValuesSerializer(conf);
    }
    try (Output out = new Output(bytes, BUFFER_BYTES)) {
      writer.serializeInto(values, out);
    }
    // A class without a constructor that Kryo can call fails only here.
    reader.deserialize(bytes.toByteArray());
  }

  private static Throwable rootCause(Throwable failure) {
    Throwable cause = failure;
    for (int depth = 0; depth < MAX_CAUSES && cause.getCause() != null; depth++) {
      cause = cause.getCause();
    }
    return cause;
  }

  private static String describe(Throwable cause) {
    String message = cause.getMessage();
    String line = message == null ? "" : message.trim().split("\n", 2)[0];
    return line.isEmpty()
        ? cause.getClass().getName()
        : line.substring(0, Math.min(line.length(), MAX_MESSAGE));
  }

  /** Kryo writes to it in blocks only. */
  private static final class BoundedBytes extends ByteArrayOutputStream {
    volatile boolean overflowed;

    @Override
    public synchronized void write(byte[] block, int offset, int length) {
      if (size() + length > MAX_BYTES) {
        overflowed = true;
        throw new IllegalStateException("the tuple is too large to try");
      }
      super.write(block, offset, length);
    }
  }
}
