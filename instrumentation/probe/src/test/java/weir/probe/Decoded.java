package weir.probe;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A message as the sidecar would read it, by the field numbers of report.proto. */
public final class Decoded {
  public static final int WAITS = 4;
  public static final int TUPLES_IN = 6;
  public static final int TUPLES_OUT = 7;
  public static final int TASK_IN = 8;
  public static final int ACKED = 9;
  public static final int FAILED = 10;
  public static final int FOREIGN_EMITS = 11;
  public static final int QUEUE = 12;
  public static final int BACKLOG = 14;

  private static final int EXECUTORS = 8;
  private static final int SERIALIZATION = 17;
  private static final int LATENCY_COUNTS = 16;

  private final Map<Integer, List<Object>> fields = new HashMap<>();

  Decoded(byte[] message) {
    ByteBuffer in = ByteBuffer.wrap(message);
    while (in.hasRemaining()) {
      long tag = varint(in);
      long number = (tag & 7) == 1 ? Long.reverseBytes(in.getLong()) : varint(in);
      List<Object> values = fields.computeIfAbsent((int) (tag >> 3), field -> new ArrayList<>());
      if ((tag & 7) <= 1) {
        values.add(number);
      } else {
        byte[] bytes = new byte[(int) number];
        in.get(bytes);
        values.add(bytes);
      }
    }
  }

  public static Decoded executor(WorkerMeter worker, int index) {
    return new Decoded(worker.report().bytes()).children(EXECUTORS).get(index);
  }

  /** Returns "passed", "untried" or the failure, by "component/stream". */
  public static Map<String, String> serialization(WorkerMeter worker) {
    Map<String, String> results = new HashMap<>();
    for (Decoded sample : new Decoded(worker.report().bytes()).children(SERIALIZATION)) {
      String result = sample.numbers(3).isEmpty() ? "untried" : "passed";
      results.put(
          sample.text(1) + "/" + sample.text(2),
          sample.values(4).isEmpty() ? result : sample.text(4));
    }
    return results;
  }

  public List<Long> numbers(int field) {
    return values(field).stream().map(Long.class::cast).toList();
  }

  public List<Decoded> children(int field) {
    return values(field).stream().map(bytes -> new Decoded((byte[]) bytes)).toList();
  }

  /** Returns tuple counts by "component/stream". */
  public Map<String, Long> counts(int field) {
    Map<String, Long> counts = new HashMap<>();
    children(field).forEach(c -> counts.put(c.text(1) + "/" + c.text(2), c.numbers(3).get(0)));
    return counts;
  }

  public long timedTuples() {
    return numbers(LATENCY_COUNTS).stream().mapToLong(Long::longValue).sum();
  }

  public long waited(Wait wait) {
    return children(WAITS).get(0).numbers(wait.ordinal() + 1).get(0);
  }

  String text(int field) {
    return new String((byte[]) values(field).get(0), StandardCharsets.UTF_8);
  }

  private List<Object> values(int field) {
    return fields.getOrDefault(field, List.of());
  }

  private static long varint(ByteBuffer in) {
    long value = 0;
    for (int shift = 0; ; shift += 7) {
      byte next = in.get();
      value |= (long) (next & 0x7F) << shift;
      if (next >= 0) {
        return value;
      }
    }
  }
}
