package weir.heron;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;

class PendingLimitTest {
  private static final String KEY = "topology.max.spout.pending";

  private final Map<String, Object> conf =
      new HashMap<>(Map.of(KEY, "100", "topology.reliability.mode", "ATLEAST_ONCE"));

  @Test
  void theOwnLimitReturnsEvenToSettingsThatWereCopiedMeanwhile() {
    PendingLimit limit = new PendingLimit(conf);
    assertTrue(limit.want(5));
    limit.applyTo(conf);
    assertEquals("5", conf.get(KEY));
    assertTrue(limit.isReachedBy(5));
    Map<String, Object> copy = new HashMap<>(conf);
    limit.want(0);
    limit.applyTo(conf);
    limit.applyTo(copy);
    assertEquals("100", copy.get(KEY));
    assertFalse(limit.isReachedBy(5));
  }

  @Test
  void aSpoutThatIsNotAckedHasNone() {
    conf.put("topology.reliability.mode", "ATMOST_ONCE");
    PendingLimit limit = new PendingLimit(conf);
    assertFalse(limit.want(5));
    limit.applyTo(conf);
    assertEquals("100", conf.get(KEY));
    assertFalse(limit.isReachedBy(1000));
  }
}
