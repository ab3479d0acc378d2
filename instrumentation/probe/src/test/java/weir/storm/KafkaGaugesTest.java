package weir.storm;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.fail;

import com.codahale.metrics.Gauge;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class KafkaGaugesTest {
  private final KafkaGauges gauges = KafkaGauges.follow(9900);

  private void add(int task, String partition, Gauge<Long> emitted, long committed) {
    String prefix = "storm.topology.t-1.host.spout." + task + ".9900-kafkaOffset." + partition;
    gauges.onGaugeAdded(prefix + "/latestEmittedOffset", emitted);
    gauges.onGaugeAdded(prefix + "/latestCompletedOffset", () -> committed);
    gauges.onGaugeAdded(prefix + "/spoutLag", () -> fail("this one calls the broker"));
  }

  @Test
  void aPositionIsTheFirstOffsetNotEmitted() {
    add(4, "a.b/partition_0", () -> 99L, 10);
    add(4, "a.b/partition_1", () -> 0L, 500);
    add(5, "empty/partition_0", () -> 0L, 0);
    add(5, "revoked/partition_0", () -> Map.<String, Long>of().get("it") + 1, 7);
    add(6, "others/partition_0", () -> 1L, 1);

    Map<String, Long> found = new HashMap<>();
    gauges.list(List.of(4, 5), (topic, number, next) -> found.put(topic + number, next));
    assertEquals(Map.of("a.b0", 100L, "a.b1", 500L, "empty0", 0L), found);
  }
}
