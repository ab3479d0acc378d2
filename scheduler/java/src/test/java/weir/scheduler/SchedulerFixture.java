package weir.scheduler;

import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.storm.DaemonConfig;
import org.apache.storm.daemon.nimbus.Nimbus;
import org.apache.storm.metric.StormMetricsRegistry;
import org.apache.storm.scheduler.Cluster;
import org.apache.storm.scheduler.ExecutorDetails;
import org.apache.storm.scheduler.SchedulerAssignment;
import org.apache.storm.scheduler.SchedulerAssignmentImpl;
import org.apache.storm.scheduler.SupervisorDetails;
import org.apache.storm.scheduler.Topologies;
import org.apache.storm.scheduler.TopologyDetails;
import org.apache.storm.scheduler.WorkerSlot;
import org.apache.storm.scheduler.resource.normalization.ResourceMetrics;
import org.apache.storm.testing.TestWordCounter;
import org.apache.storm.testing.TestWordSpout;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.utils.Utils;

/** Calls the scheduler as Nimbus does, on three hosts with two slots each. */
abstract class SchedulerFixture {
  final Map<String, Object> conf = new HashMap<>(Utils.readDefaultConfig());
  final Map<String, SupervisorDetails> supervisors = new HashMap<>();
  final Map<String, TopologyDetails> topologies = new HashMap<>();
  final Map<String, Plan> plans = new HashMap<>();
  final PinningScheduler scheduler = new PinningScheduler(() -> plans);
  Map<String, SchedulerAssignment> assignments = new HashMap<>();
  Map<String, String> status = new HashMap<>();

  private final int tasks;

  SchedulerFixture(int tasks) {
    this.tasks = tasks;
    List.of("a", "b", "c").forEach(this::host);
  }

  void host(String name) {
    Map<String, String> labels = Map.of("zone", name.equals("a") ? "x" : "y");
    supervisors.put(name, new SupervisorDetails(name, name, labels, List.of(1, 2)));
  }

  void delegateTo(Class<?> usual) {
    conf.put(DaemonConfig.STORM_SCHEDULER, PinningScheduler.class.getName());
    conf.put(PinningScheduler.DELEGATE, usual.getName());
    scheduler.prepare(conf, new StormMetricsRegistry());
  }

  /** Its acker is task 1, its spout 2, and its bolt the rest. A pin is a host, a label or empty. */
  void submit(String id, int workers, String spoutPin, String boltPin) {
    TopologyBuilder builder = new TopologyBuilder();
    builder.setSpout("in", new TestWordSpout()).addConfigurations(pin(spoutPin));
    builder
        .setBolt("work", new TestWordCounter())
        .shuffleGrouping("in")
        .addConfigurations(pin(boltPin));
    Map<ExecutorDetails, String> executors = new HashMap<>();
    for (int task = 1; task <= tasks; task++) {
      executors.put(
          new ExecutorDetails(task, task), task == 1 ? "__acker" : task == 2 ? "in" : "work");
    }
    Map<String, Object> own = new HashMap<>(conf);
    own.put("topology.name", id);
    topologies.put(
        id, new TopologyDetails(id, own, builder.createTopology(), workers, executors, 0, "user"));
  }

  static Map<String, Object> pin(String text) {
    return text.isEmpty()
        ? Map.of()
        : Map.of(text.contains("=") ? "weir.rt.label" : "weir.rt.node", text);
  }

  void plan(boolean fixed, String hosts) {
    plans.putAll(
        Plan.parse(
            "{\"version\":1,\"topologies\":{\"t\":{\"fixed\":"
                + fixed
                + ",\"tasks\":{"
                + hosts.replace('\'', '"')
                + "}}}}"));
  }

  /** Runs a round, and returns the slot of each of a topology's tasks. */
  String round(String id) {
    Topologies all = new Topologies(topologies);
    Cluster cluster =
        new Cluster(
            new Nimbus.StandaloneINimbus(),
            new ResourceMetrics(new StormMetricsRegistry()),
            supervisors,
            assignments,
            all,
            conf);
    cluster.setStatusMap(status);
    scheduler.schedule(all, cluster);
    assignments = new HashMap<>(cluster.getAssignments());
    status = cluster.getStatusMap();
    String[] slots = new String[tasks];
    Arrays.fill(slots, "-");
    if (assignments.containsKey(id)) {
      assignments
          .get(id)
          .getExecutorToSlot()
          .forEach((e, slot) -> slots[e.getStartTask() - 1] = slot.getNodeId() + slot.getPort());
    }
    return String.join(" ", slots);
  }

  String rebalance(String id) {
    assignments.remove(id);
    return round(id);
  }

  /** Takes a host away, as Nimbus shows it once its workers have timed out. */
  void lose(String id, String host) {
    supervisors.remove(host);
    Map<ExecutorDetails, WorkerSlot> alive = new HashMap<>(assignments.get(id).getExecutorToSlot());
    alive.values().removeIf(slot -> slot.getNodeId().equals(host));
    assignments.put(id, new SchedulerAssignmentImpl(id, alive, null, null));
  }
}
