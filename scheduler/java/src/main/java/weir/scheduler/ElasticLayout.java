package weir.scheduler;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.apache.storm.scheduler.Cluster;
import org.apache.storm.scheduler.ExecutorDetails;
import org.apache.storm.scheduler.TopologyDetails;
import org.apache.storm.scheduler.WorkerSlot;
import weir.storm.ExtraWorkerTasks;

/**
 * Places the base workers of an elastic topology, and its first so many extra workers. The other
 * executors get no place. A worker whose executors stay as they are keeps its slot, and runs on.
 */
final class ElasticLayout {
  private final Cluster cluster;
  private final TopologyDetails topology;
  private final ExtraWorkerTasks tasks;
  private final VacatedSlots vacated;

  /** The executors of each extra worker by its number, and under 0 those of all base workers. */
  private final Map<Integer, Set<ExecutorDetails>> groups = new TreeMap<>();

  /** The workers as they were last seen. A rebalance or a timeout hides them from the cluster. */
  private final Map<WorkerSlot, Set<ExecutorDetails>> before = new HashMap<>();

  ElasticLayout(
      Cluster cluster,
      TopologyDetails topology,
      Map<ExecutorDetails, WorkerSlot> before,
      VacatedSlots vacated) {
    this.vacated = vacated;
    this.cluster = cluster;
    this.topology = topology;
    Map<Integer, String> components = new HashMap<>();
    topology
        .getExecutorToComponent()
        .forEach(
            (executor, name) -> {
              components.put(executor.getStartTask(), name);
              components.put(executor.getEndTask(), name);
            });
    tasks = new ExtraWorkerTasks(topology.getConf(), components);
    for (ExecutorDetails executor : topology.getExecutors()) {
      groups.computeIfAbsent(numberOf(executor), number -> new HashSet<>()).add(executor);
    }
    before.forEach(
        (executor, slot) -> this.before.computeIfAbsent(slot, s -> new HashSet<>()).add(executor));
  }

  private int numberOf(ExecutorDetails executor) {
    return tasks.numberOf(executor.getStartTask());
  }

  /** Returns the number of the last extra worker that there was. */
  int extraWorkersBefore() {
    return before.values().stream()
        .mapToInt(executors -> executors.stream().mapToInt(this::numberOf).min().orElse(0))
        .max()
        .orElse(0);
  }

  /**
   * Assigns what it can, and returns the topology's status. It takes the keyed stages to spread.
   */
  String assign(int extraWorkers, Set<String> stateless) {
    Map<WorkerSlot, Set<ExecutorDetails>> present = presentWorkers();
    if (present.values().stream().anyMatch(this::isMixed)
        && cluster.getUnassignedExecutors(topology).isEmpty()) {
      return "another scheduler has placed it, and it gets extra workers after a rebalance.";
    }
    List<Set<ExecutorDetails>> base = baseWorkers(present);
    List<Set<ExecutorDetails>> wanted = new ArrayList<>(base);
    groups.keySet().stream()
        .filter(number -> number > 0 && number <= extraWorkers)
        .map(number -> executorsOf(number, stateless))
        .filter(executors -> !executors.isEmpty())
        .forEach(wanted::add);
    // Where slots are short, the last extra workers give way.
    int slots = present.size() + cluster.getAvailableSlots().size();
    List<Set<ExecutorDetails>> placed = wanted.subList(0, Math.min(slots, wanted.size()));
    present.forEach(
        (slot, executors) -> {
          if (!placed.contains(executors)) {
            cluster.freeSlot(slot);
            vacated.add(slot, executors);
          }
        });
    List<Set<ExecutorDetails>> missing = new ArrayList<>(placed);
    missing.removeAll(present.values());
    if (present.isEmpty()) {
      missing.removeIf(this::keepSlot);
    }
    for (Set<ExecutorDetails> executors : missing) {
      // A slot that was freed is of no use if its host is lost, or on the blacklist.
      bestSlot(executors).ifPresent(slot -> cluster.assign(slot, topology.getId(), executors));
    }

    int workers = presentWorkers().size();
    String status =
        "workers: " + workers + ", of which extra: " + Math.max(0, workers - base.size());
    return status + (workers == wanted.size() ? "." : "; no free slot for the rest.");
  }

  /**
   * An extra worker keeps the keyed stages that it began with, as a change would restart it. A new
   * one gets those that are asked for, and those that the others have.
   */
  private Set<ExecutorDetails> executorsOf(int number, Set<String> stateless) {
    Map<ExecutorDetails, String> components = topology.getExecutorToComponent();
    Map<Integer, Set<String>> stagesBefore = new HashMap<>();
    before.values().stream()
        .filter(executors -> !isMixed(executors))
        .flatMap(Set::stream)
        .filter(executor -> numberOf(executor) > 0)
        .forEach(
            e ->
                stagesBefore
                    .computeIfAbsent(numberOf(e), n -> new HashSet<>())
                    .add(components.get(e)));
    Set<String> ofNewWorker = new HashSet<>(stateless);
    stagesBefore.values().forEach(ofNewWorker::addAll);
    Set<String> stages = stagesBefore.getOrDefault(number, ofNewWorker);
    return groups.get(number).stream()
        .filter(e -> !tasks.isKeyed(components.get(e)) || stages.contains(components.get(e)))
        .collect(Collectors.toSet());
  }

  private boolean isMixed(Set<ExecutorDetails> executors) {
    return executors.stream().map(this::numberOf).distinct().count() > 1;
  }

  /** Keeps the base workers if they are whole. Else it deals their executors as Storm would. */
  private List<Set<ExecutorDetails>> baseWorkers(Map<WorkerSlot, Set<ExecutorDetails>> present) {
    Set<ExecutorDetails> all = groups.get(0);
    List<Set<ExecutorDetails>> workers =
        present.values().stream().filter(all::containsAll).collect(Collectors.toList());
    if (workers.stream().mapToInt(Set::size).sum() == all.size()) {
      return workers;
    }
    int slots = present.size() + cluster.getAvailableSlots().size();
    int count = Math.max(1, Math.min(Math.min(topology.getNumWorkers(), all.size()), slots));
    List<ExecutorDetails> inOrder = new ArrayList<>(all);
    inOrder.sort(Comparator.comparingInt(ExecutorDetails::getStartTask));
    workers.clear();
    for (int i = 0; i < inOrder.size(); i++) {
      if (i < count) {
        workers.add(new HashSet<>());
      }
      workers.get(i % count).add(inOrder.get(i));
    }
    return workers;
  }

  /** Gives a worker back the slot that it had before a rebalance, and tells whether it could. */
  private boolean keepSlot(Set<ExecutorDetails> executors) {
    for (WorkerSlot slot : cluster.getAvailableSlots()) {
      if (executors.equals(before.get(slot))) {
        cluster.assign(slot, topology.getId(), executors);
        return true;
      }
    }
    return false;
  }

  /** Prefers a host with few of the topology's workers, then a port that is ready at once. */
  private Optional<WorkerSlot> bestSlot(Set<ExecutorDetails> executors) {
    Collection<WorkerSlot> own = presentWorkers().keySet();
    List<WorkerSlot> free = cluster.getAvailableSlots();
    return free.stream()
        .filter(slot -> !vacated.wouldRevive(slot, executors))
        .min(
            Comparator.comparingLong((WorkerSlot slot) -> countBeside(slot, own))
                .thenComparing(slot -> before.containsKey(slot) || vacated.contains(slot))
                .thenComparingLong(slot -> -countBeside(slot, free))
                .thenComparing(WorkerSlot::getNodeId)
                .thenComparingInt(WorkerSlot::getPort));
  }

  private static long countBeside(WorkerSlot slot, Collection<WorkerSlot> others) {
    return others.stream().filter(other -> other.getNodeId().equals(slot.getNodeId())).count();
  }

  private Map<WorkerSlot, Set<ExecutorDetails>> presentWorkers() {
    return FreshSlots.workersOf(cluster, topology.getId());
  }
}
