package weir.samples;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;

class PanesTest {
  @Test
  void windowsOfPanesAreWindowsOfTuples() {
    int pane = Panes.length(15, 6);
    assertEquals(3, pane);
    Panes panes = new Panes();
    for (long second = 0; second < 60; second++) {
      panes.add(second / pane, second % 4, second * second);
    }
    for (long end = 18; end <= 60; end += 6) {
      Map<Long, Long> plain = new HashMap<>();
      for (long second = end - 15; second < end; second++) {
        plain.merge(second % 4, second * second, Long::sum);
      }
      assertEquals(end == 18 ? 1 : 2, panes.takeBefore((end - 15) / pane).size());
      assertEquals(plain, panes.window((end - 15) / pane, end / pane));
    }
  }
}
