package weir.probe;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class RouteSharesTest {
  private static RouteShares.Worker worker(double ease, double emits, Integer... executors) {
    return new RouteShares.Worker(List.of(executors), ease, emits, Map.of());
  }

  @Test
  void aWidthIsDealtEvenlyOverTheWorkers() {
    RouteShares.Worker base = worker(1, 10, 1, 2, 3);
    RouteShares shares = new RouteShares(List.of(base, worker(1, 0, 4, 5, 6)), 4);
    assertEquals(Map.of(1, 0.25, 2, 0.25, 4, 0.25, 5, 0.25), shares.from(base));
  }

  @Test
  void aNewWorkerGetsLessAndRelievesNobodyYet() {
    RouteShares.Worker base = worker(1, 10, 1, 2);
    Map<Integer, Double> shares =
        new RouteShares(List.of(base, worker(0.5, 0, 3, 4)), 2).from(base);
    assertEquals(Set.of(1, 2, 3), shares.keySet());
    assertEquals(0.2, shares.get(3), 1e-9);
  }

  @Test
  void tuplesStayInTheirWorkerWhereTheLoadIsEven() {
    RouteShares.Worker extra = worker(1, 10, 3, 4);
    RouteShares shares = new RouteShares(List.of(worker(1, 10, 1, 2), extra), 0);
    assertEquals(Map.of(3, 0.5, 4, 0.5), shares.from(extra));
  }

  @Test
  void aSlowExecutorIsPassedOverUnlessAllAreSlow() {
    RouteShares.Worker one = new RouteShares.Worker(List.of(1, 2, 3), 1, 10, Map.of(2, 5.0));
    assertEquals(Set.of(1, 3), new RouteShares(List.of(one), 0).from(one).keySet());
    RouteShares.Worker all = new RouteShares.Worker(List.of(1, 2), 1, 10, Map.of(1, 4.0, 2, 5.0));
    assertEquals(Set.of(1, 2), new RouteShares(List.of(all), 0).from(all).keySet());
  }

  @Test
  void whoeverEmitsEachActiveExecutorGetsAnEqualPart() {
    Random random = new Random(1);
    for (int round = 0; round < 500; round++) {
      List<RouteShares.Worker> workers = new ArrayList<>();
      for (int w = 0; w <= random.nextInt(6); w++) {
        int count = w == 0 ? 1 + random.nextInt(4) : random.nextInt(5);
        List<Integer> tasks =
            IntStream.range(10 * w, 10 * w + count).boxed().collect(Collectors.toList());
        workers.add(
            new RouteShares.Worker(tasks, 1, (w == 0 ? 1 : 0) + random.nextInt(4), Map.of()));
      }
      RouteShares shares = new RouteShares(workers, random.nextInt(12));
      Map<Integer, Double> loads = new HashMap<>();
      workers.forEach(
          w ->
              shares
                  .from(w)
                  .forEach((task, part) -> loads.merge(task, part * w.emits, Double::sum)));
      double each = workers.stream().mapToDouble(w -> w.emits).sum() / loads.size();
      loads.forEach(
          (task, load) -> {
            assertTrue(shares.isActive(task));
            assertEquals(each, load, 1e-9);
          });
    }
  }
}
