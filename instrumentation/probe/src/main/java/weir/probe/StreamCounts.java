package weir.probe;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;

/** Tuples per stream of one component. */
final class StreamCounts {
  private final Map<String, Counter> streams = new ConcurrentHashMap<>();

  Counter of(String stream) {
    // computeIfAbsent may lock even when the key is present.
    Counter counter = streams.get(stream);
    return counter != null ? counter : streams.computeIfAbsent(stream, name -> new Counter());
  }

  long total(Predicate<String> include) {
    return streams.entrySet().stream()
        .filter(stream -> include.test(stream.getKey()))
        .mapToLong(stream -> stream.getValue().total())
        .sum();
  }

  long foreign() {
    return streams.values().stream().mapToLong(Counter::foreign).sum();
  }

  void report(Message executor, int field, String component) {
    streams.forEach(
        (stream, counter) ->
            executor.child(
                field,
                new Message()
                    .text(Proto.Count.COMPONENT, component)
                    .text(Proto.Count.STREAM, stream)
                    .number(Proto.Count.TUPLES, counter.total())));
  }
}
