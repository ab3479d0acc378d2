package weir.samples;

import java.util.HashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/** Sums by key and pane. A window is a run of panes, so no tuple is kept, or added twice. */
final class Panes {
  private final NavigableMap<Long, Map<Long, Long>> sums = new TreeMap<>();

  /** Returns the longest pane that both a window and its slide are made of. */
  static int length(int window, int slide) {
    return slide == 0 ? window : length(slide, window % slide);
  }

  void add(long pane, long key, long value) {
    sums.computeIfAbsent(pane, unused -> new HashMap<>()).merge(key, value, Long::sum);
  }

  /** Returns each key's sum over the panes from the first up to the end, which is left out. */
  Map<Long, Long> window(long first, long end) {
    Map<Long, Long> totals = new HashMap<>();
    for (Map<Long, Long> pane : sums.subMap(first, end).values()) {
      pane.forEach((key, sum) -> totals.merge(key, sum, Long::sum));
    }
    return totals;
  }

  Map<Long, Map<Long, Long>> takeBefore(long pane) {
    Map<Long, Map<Long, Long>> taken = new TreeMap<>(sums.headMap(pane));
    sums.headMap(pane).clear();
    return taken;
  }
}
