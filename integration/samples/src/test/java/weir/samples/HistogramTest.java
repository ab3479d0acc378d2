package weir.samples;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.TreeMap;
import org.junit.jupiter.api.Test;

class HistogramTest {
  @Test
  void reportsEveryValueWithinItsError() {
    for (long value = 0; value < Long.MAX_VALUE / 2; value += value / 7 + 1) {
      Histogram histogram = new Histogram();
      histogram.record(value);
      TreeMap<Long, Long> totals = new TreeMap<>();
      histogram.addTo(totals);
      assertEquals(1, totals.size());
      assertEquals((double) value, totals.firstKey().doubleValue(), value * 0.004);
    }
  }
}
