package weir.samples;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;

/** Counts over the latest few slots of time. */
final class SlidingCounts {
  private final int length;
  private final Deque<Map<String, Long>> slots = new ArrayDeque<>();
  private final Map<String, Long> totals = new HashMap<>();

  SlidingCounts(int length) {
    this.length = length;
    slots.add(new HashMap<>());
  }

  void add(String key) {
    slots.getLast().merge(key, 1L, Long::sum);
    totals.merge(key, 1L, Long::sum);
  }

  /** Returns the counts of the window, and moves it on by a slot. */
  Map<String, Long> slide() {
    Map<String, Long> window = new HashMap<>(totals);
    slots.add(new HashMap<>());
    if (slots.size() > length) {
      slots
          .removeFirst()
          .forEach((key, n) -> totals.compute(key, (k, sum) -> n.equals(sum) ? null : sum - n));
    }
    return window;
  }
}
