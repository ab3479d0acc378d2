package weir.probe;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** The routes from one worker to all the spread stages of its topology. */
public final class SpreadRoutes {
  private final StageRouter[] routers;

  /** Until it learns of its peers, it sends to the base workers' tasks. */
  public SpreadRoutes(List<SpreadStage> stages) {
    routers = stages.stream().map(StageRouter::new).toArray(StageRouter[]::new);
  }

  /** Puts a task that is up in the place of each spread stage's, among a tuple's receivers. */
  public void redirect(List<Integer> receivers) {
    for (int i = 0; i < receivers.size(); i++) {
      StageRouter router = routerOf(receivers.get(i));
      if (router != null) {
        receivers.set(i, router.pick());
      }
    }
  }

  /** Sends all tuples to the base workers' tasks. */
  public void fallBack() {
    for (StageRouter router : routers) {
      router.fallBack();
    }
  }

  private StageRouter routerOf(int task) {
    for (StageRouter router : routers) {
      if (router.stage.covers(task)) {
        return router;
      }
    }
    return null;
  }

  boolean covers(int task) {
    return routerOf(task) != null;
  }

  /** Takes the widths of the spread stages among these. Any other is at full width. */
  void setWidths(List<ActiveTasks> all) {
    for (StageRouter router : routers) {
      router.width =
          all.stream()
              .filter(tasks -> router.stage.covers(tasks.firstTask))
              .mapToInt(tasks -> tasks.width)
              .findAny()
              .orElse(0);
    }
  }

  /** Returns the worker's rate of emits to each stage, by its first task. Call it once a round. */
  Map<Integer, Double> measureEmits() {
    Map<Integer, Double> rates = new HashMap<>();
    for (StageRouter router : routers) {
      rates.put(router.stage.firstTask, router.measureRate());
    }
    return rates;
  }

  /** Routes to this worker, if it is open, and to some peers. It parks the executors left out. */
  void update(PeerStatus own, List<ExecutorMeter> executors, List<Peer> usable, List<Peer> others) {
    Map<Integer, Peer> extraWorkers = new HashMap<>();
    for (Peer peer : usable) {
      if (peer.number > 0) {
        peer.executors.forEach(executor -> extraWorkers.put(executor, peer));
      }
    }
    List<Integer> ownTasks =
        executors.stream().map(ExecutorMeter::firstTask).sorted().collect(Collectors.toList());
    for (StageRouter router : routers) {
      SpreadStage stage = router.stage;
      RouteShares.Worker self = partOf(stage, own, own.open ? ownTasks : Collections.emptyList());
      List<RouteShares.Worker> workers = new ArrayList<>(Collections.singletonList(self));
      usable.forEach(peer -> workers.add(partOf(stage, peer.status, peer.executors)));
      others.forEach(peer -> workers.add(partOf(stage, peer.status, Collections.emptyList())));
      workers.sort(Comparator.comparingInt(w -> w.executors.isEmpty() ? 0 : w.executors.get(0)));

      RouteShares shares = new RouteShares(workers, router.width);
      router.route(shares.from(self), extraWorkers);
      for (ExecutorMeter executor : executors) {
        if (stage.covers(executor.firstTask())) {
          executor.controls().park(!shares.isActive(executor.firstTask()));
        }
      }
    }
  }

  private static RouteShares.Worker partOf(
      SpreadStage stage, PeerStatus status, List<Integer> executors) {
    return new RouteShares.Worker(
        executors.stream().filter(stage::covers).collect(Collectors.toList()),
        status.ease,
        status.emits.getOrDefault(stage.firstTask, 0.0),
        status.waits);
  }
}
