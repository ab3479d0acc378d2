package weir.scheduler;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.apache.storm.scheduler.Cluster;
import org.apache.storm.scheduler.ExecutorDetails;
import org.apache.storm.scheduler.SupervisorDetails;
import org.apache.storm.scheduler.TopologyDetails;
import org.apache.storm.scheduler.WorkerSlot;
import org.apache.storm.utils.Utils;

/**
 * Lays out one pinned topology afresh. Pinned executors get one worker on each of their hosts. A
 * worker whose executors are as before keeps its slot, and so goes on running.
 */
final class Layout {
  private static final Comparator<ExecutorDetails> BY_TASK =
      Comparator.comparingInt(ExecutorDetails::getStartTask);

  private final Cluster cluster;
  private final TopologyDetails topology;
  private final Map<String, Pin> pins;
  private final Plan plan;
  private final List<ExecutorDetails> executors;
  private final Map<ExecutorDetails, WorkerSlot> before;
  private final Map<String, Worker> pinned = new LinkedHashMap<>();
  private final Set<String> remarks = new TreeSet<>();

  Layout(
      Cluster cluster,
      TopologyDetails topology,
      Map<String, Pin> pins,
      Plan plan,
      Map<ExecutorDetails, WorkerSlot> before) {
    this.cluster = cluster;
    this.topology = topology;
    this.pins = pins;
    this.plan = plan;
    this.before = before;
    executors = sorted(topology.getExecutors());
  }

  /** Assigns what it can, and returns the topology's status. */
  String assign() {
    cluster.unassign(topology.getId());
    List<Worker> workers = divide();
    Map<WorkerSlot, List<ExecutorDetails>> earlier = Utils.reverseMap(before);
    // Pinned ones have the least choice. Of each kind, those that can keep a slot go first.
    for (List<Worker> kind : Arrays.asList(new ArrayList<>(pinned.values()), workers)) {
      kind.stream().filter(worker -> worker.slot == null).forEach(worker -> keep(worker, earlier));
      kind.stream().filter(worker -> worker.slot == null).forEach(this::place);
    }
    List<String> parts = new ArrayList<>(remarks);
    workers.stream().map(this::describe).forEach(parts::add);
    return String.join("; ", parts) + ".";
  }

  private List<Worker> divide() {
    List<ExecutorDetails> free = new ArrayList<>();
    List<ExecutorDetails> storms = new ArrayList<>();
    Map<String, Integer> seen = new HashMap<>();
    for (ExecutorDetails executor : executors) {
      String component = componentOf(executor);
      Worker worker = pinnedWorker(executor, component, seen.merge(component, 1, Integer::sum) - 1);
      if (worker != null) {
        worker.executors.add(executor);
      } else {
        (Utils.isSystemId(component) ? storms : free).add(executor);
      }
    }
    List<Worker> workers = new ArrayList<>(pinned.values());
    List<Worker> others = new ArrayList<>();
    int spare = Math.min(topology.getNumWorkers(), slotsFor(null).size()) - workers.size();
    for (int n = 0; n < Math.min(spare, free.size()) || n + workers.size() == 0; n++) {
      others.add(new Worker(null));
    }
    deal(free, others.isEmpty() ? workers : others);
    workers.addAll(others);
    // Acks are the quickest beside the spouts.
    List<Worker> withSpouts = workers.stream().filter(this::hasSpout).collect(Collectors.toList());
    deal(storms, withSpouts.isEmpty() ? workers : withSpouts);
    return workers;
  }

  private static void deal(List<ExecutorDetails> executors, List<Worker> workers) {
    for (int n = 0; n < executors.size(); n++) {
      workers.get(n % workers.size()).executors.add(executors.get(n));
    }
  }

  /** Returns null for an executor that may run anywhere. */
  private Worker pinnedWorker(ExecutorDetails executor, String component, int ordinal) {
    String planned = plannedHost(executor, component, ordinal);
    Pin pin = pins.get(component);
    if (planned != null && (plan.fixed || !hostsFor(new Pin(planned, null)).isEmpty())) {
      return on(planned);
    } else if (planned != null) {
      remarks.add("planned host " + planned + " is lost or full, so its executors run elsewhere");
    } else if (pin == null) {
      return null;
    }
    Pin allowed = pin == null ? new Pin(null, null) : pin;
    List<String> hosts = hostsFor(allowed);
    if (hosts.isEmpty()) {
      return pinned.computeIfAbsent(allowed.toString(), key -> new Worker(allowed));
    }
    String last = hostOf(before.get(executor));
    int spread = pin == null ? 1 : Math.max(1, Math.min(hosts.size(), topology.getNumWorkers()));
    return on(hosts.contains(last) ? last : hosts.get(ordinal % spread));
  }

  private Worker on(String host) {
    Pin pin = new Pin(host, null);
    return pinned.computeIfAbsent(pin.toString(), key -> new Worker(pin));
  }

  /** An executor that a resize has made goes where others of its component were meant to. */
  private String plannedHost(ExecutorDetails executor, String component, int ordinal) {
    if (plan.hosts.containsKey(executor.getStartTask())) {
      return plan.hosts.get(executor.getStartTask());
    }
    List<String> hosts = new ArrayList<>();
    for (ExecutorDetails peer : executors) {
      if (!plan.hosts.isEmpty() && component.equals(componentOf(peer))) {
        hosts.addAll(
            plan.hosts.subMap(peer.getStartTask(), true, peer.getEndTask(), true).values());
      }
    }
    return hosts.isEmpty() ? null : hosts.get(ordinal % hosts.size());
  }

  /** Returns the hosts with a free slot, the best first: those in use, then the emptiest. */
  private List<String> hostsFor(Pin pin) {
    return slotsFor(pin).stream()
        .map(this::hostOf)
        .distinct()
        .sorted(Comparator.comparing(host -> !pinned.containsKey(new Pin(host, null).toString())))
        .collect(Collectors.toList());
  }

  /** A banned host comes last, as the ban outlasts the outage and a pin may leave no other. */
  private List<WorkerSlot> slotsFor(Pin pin) {
    List<SupervisorDetails> supervisors = new ArrayList<>(cluster.getSupervisors().values());
    supervisors.removeIf(supervisor -> pin != null && !pin.allows(supervisor));
    supervisors.sort(
        Comparator.comparing((SupervisorDetails s) -> cluster.isBlackListed(s.getId()))
            .thenComparing(s -> cluster.getUsedPorts(s).size() - s.getAllPorts().size())
            .thenComparing(SupervisorDetails::getHost));
    List<WorkerSlot> slots = new ArrayList<>();
    for (SupervisorDetails supervisor : supervisors) {
      Set<Integer> ports = new TreeSet<>(supervisor.getAllPorts());
      ports.removeAll(cluster.getUsedPorts(supervisor));
      ports.forEach(port -> slots.add(new WorkerSlot(supervisor.getId(), port)));
    }
    return slots;
  }

  private void keep(Worker worker, Map<WorkerSlot, List<ExecutorDetails>> earlier) {
    WorkerSlot slot = before.get(worker.executors.get(0));
    if (slot != null
        && sorted(earlier.get(slot)).equals(sorted(worker.executors))
        && slotsFor(worker.pin).contains(slot)) {
      give(worker, slot);
    }
  }

  /** A worker dies of a tuple for a task that it no longer has, so a changed one moves port. */
  private void place(Worker worker) {
    List<WorkerSlot> slots = slotsFor(worker.pin);
    slots.sort(Comparator.comparing(before::containsValue));
    if (!slots.isEmpty()) {
      give(worker, slots.get(0));
    }
  }

  private void give(Worker worker, WorkerSlot slot) {
    cluster.assign(slot, topology.getId(), worker.executors);
    worker.slot = slot;
  }

  private String describe(Worker worker) {
    String components =
        worker.executors.stream()
            .map(this::componentOf)
            .distinct()
            .collect(Collectors.joining(", "));
    if (worker.slot != null) {
      return components + " on " + hostOf(worker.slot) + ":" + worker.slot.getPort();
    }
    return components
        + " waiting for a free slot"
        + (worker.pin == null ? "" : " on " + worker.pin);
  }

  private boolean hasSpout(Worker worker) {
    Set<String> spouts = topology.getTopology().get_spouts().keySet();
    return worker.executors.stream().map(this::componentOf).anyMatch(spouts::contains);
  }

  private String componentOf(ExecutorDetails executor) {
    return topology.getExecutorToComponent().get(executor);
  }

  private String hostOf(WorkerSlot slot) {
    return slot == null ? null : cluster.getHost(slot.getNodeId());
  }

  private static List<ExecutorDetails> sorted(Collection<ExecutorDetails> executors) {
    List<ExecutorDetails> list = new ArrayList<>(executors);
    Collections.sort(list, BY_TASK);
    return list;
  }

  private static final class Worker {
    /** Null if any host will do. */
    final Pin pin;

    final List<ExecutorDetails> executors = new ArrayList<>();
    WorkerSlot slot;

    Worker(Pin pin) {
      this.pin = pin;
    }
  }
}
