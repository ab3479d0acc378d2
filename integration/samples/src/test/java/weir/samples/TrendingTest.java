package weir.samples;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class TrendingTest {
  @Test
  void countsLeaveWithTheirSlot() {
    SlidingCounts counts = new SlidingCounts(2);
    counts.add("a");
    counts.add("b");
    assertEquals(Map.of("a", 1L, "b", 1L), counts.slide());
    counts.add("a");
    assertEquals(Map.of("a", 2L, "b", 1L), counts.slide());
    assertEquals(Map.of("a", 1L), counts.slide());
    assertEquals(Map.of(), counts.slide());
  }

  @Test
  void theTopIsOfAllTasks() {
    Map<Integer, Map<?, ?>> byTask = Map.of(1, Map.of("a", 5L, "b", 1L), 2, Map.of("c", 9L));
    assertEquals(List.of("#c=9", "#a=5"), RankBolt.rank(byTask, 2));
  }
}
