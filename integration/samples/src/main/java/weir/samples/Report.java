package weir.samples;

import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** One JVM's cumulative figures at an instant. */
final class Report {
  final Map<Long, Long> latency = new TreeMap<>();
  final Map<Long, Long> gaps = new TreeMap<>();

  private final Map<String, Long> spout = new TreeMap<>();
  private final Map<String, Map<String, Long>> bolts = new TreeMap<>();
  private final Map<String, Long> calls = new TreeMap<>();

  void addSpout(String figure, long value) {
    spout.merge(figure, value, Long::sum);
  }

  void addBolt(String component, String figure, long value) {
    bolts.computeIfAbsent(component, k -> new TreeMap<>()).merge(figure, value, Long::sum);
  }

  void addCalls(String callback, long value) {
    calls.merge(callback, value, Long::sum);
  }

  String toJson(long micros) {
    Map<String, Object> all = new TreeMap<>();
    all.put("at", micros);
    all.put("spout", spout);
    all.put("latency", latency);
    all.put("gaps", gaps);
    all.put("bolts", bolts);
    all.put("calls", calls);
    return json(all);
  }

  /** Values are numbers or maps, and the samples' names need no escaping. */
  private static String json(Object value) {
    if (value instanceof Map) {
      return ((Map<?, ?>) value)
          .entrySet().stream()
              .map(entry -> "\"" + entry.getKey() + "\":" + json(entry.getValue()))
              .collect(Collectors.joining(",", "{", "}"));
    }
    return value.toString();
  }
}
