package weir.scheduler;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.apache.storm.DaemonConfig;
import org.apache.storm.metric.StormMetricsRegistry;
import org.apache.storm.scheduler.Cluster;
import org.apache.storm.scheduler.DefaultScheduler;
import org.apache.storm.scheduler.ExecutorDetails;
import org.apache.storm.scheduler.IScheduler;
import org.apache.storm.scheduler.SchedulerAssignment;
import org.apache.storm.scheduler.Topologies;
import org.apache.storm.scheduler.TopologyDetails;
import org.apache.storm.scheduler.WorkerSlot;
import org.apache.storm.scheduler.resource.ResourceAwareScheduler;
import org.apache.storm.utils.ReflectionUtils;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import weir.storm.ExtraWorkerTasks;

/**
 * Applies declared pins, the sidecar's placement and its requests for extra workers, and leaves the
 * hosts of all other topologies to the usual scheduler. It never moves a topology that is whole:
 * that takes a rebalance, which drains first. Nimbus would exit on an exception and stall on a
 * wait, so there is neither.
 */
public final class PinningScheduler implements IScheduler {
  static final String DELEGATE = "weir.delegate." + DaemonConfig.STORM_SCHEDULER;

  private static final Logger LOG = LoggerFactory.getLogger(PinningScheduler.class);
  private static final String PREFIX = "Weir: ";

  /** How long after a start the plans may take to be read, which could hide a pinned topology. */
  private static final long PLAN_TIMEOUT_NANOS = 10_000_000_000L;

  /** A rebalance hides a topology's assignment, so the last one is remembered. */
  private final Map<String, Map<ExecutorDetails, WorkerSlot>> remembered = new HashMap<>();

  private final FreshSlots freshSlots = new FreshSlots();
  private final VacatedSlots vacated = new VacatedSlots();
  private final long created = System.nanoTime();
  private IScheduler delegate = new DefaultScheduler();
  private Supplier<Map<String, Plan>> plans;
  private PlacementStore store;
  private Thread reader;
  private String lastFailure = "";

  /** Nimbus calls this. */
  public PinningScheduler() {}

  PinningScheduler(Supplier<Map<String, Plan>> plans) {
    this.plans = plans;
  }

  @Override
  public void prepare(Map<String, Object> conf, StormMetricsRegistry registry) {
    try {
      Object name = conf.getOrDefault(DELEGATE, DefaultScheduler.class.getName());
      IScheduler usual = ReflectionUtils.newInstance(String.valueOf(name));
      if (usual instanceof PinningScheduler) {
        throw new IllegalArgumentException("it cannot be its own delegate");
      }
      usual.prepare(conf, registry);
      delegate = usual;
      if (standsAside()) {
        // Nimbus sizes ackers at submit only if it finds that name there.
        conf.put(DaemonConfig.STORM_SCHEDULER, name);
        LOG.warn("Weir applies no pins, as the resource-aware scheduler could evict them");
      }
    } catch (RuntimeException | LinkageError failure) {
      LOG.error(
          "Weir cannot use {}, and uses {}", DELEGATE, delegate.getClass().getName(), failure);
    }
    if (plans == null && !standsAside()) {
      store = new PlacementStore(new HashMap<>(conf));
      plans = store::plans;
      reader = new Thread(store, "weir-placement");
      reader.setDaemon(true);
      // Storm's default handler would halt Nimbus.
      reader.setUncaughtExceptionHandler(
          (dead, failure) -> LOG.error("Weir's reader ended", failure));
      reader.start();
    }
  }

  private boolean standsAside() {
    return delegate instanceof ResourceAwareScheduler;
  }

  @Override
  public void schedule(Topologies topologies, Cluster cluster) {
    try {
      if (standsAside()) {
        scheduleAside(topologies, cluster);
        return;
      }
      Map<String, Plan> known = plans.get();
      if (known != null || System.nanoTime() - created > PLAN_TIMEOUT_NANOS) {
        showLabels(cluster);
        Set<String> own = pin(topologies, cluster, known == null ? Collections.emptyMap() : known);
        scheduleOthers(topologies, cluster, own);
      }
    } catch (Exception | LinkageError | AssertionError | StackOverflowError failure) {
      logOnce("Weir's scheduler leaves the rest of this round undone", failure);
    }
  }

  private void scheduleAside(Topologies topologies, Cluster cluster) {
    delegate.schedule(topologies, cluster);
    String remark = " " + PREFIX + "pins are not applied under the resource-aware scheduler.";
    for (TopologyDetails topology : topologies.getTopologies()) {
      String status = cluster.getStatusMap().getOrDefault(topology.getId(), "");
      if (!status.endsWith(remark) && !Pin.declaredIn(topology.getTopology()).isEmpty()) {
        cluster.setStatus(topology.getId(), status + remark);
      }
    }
  }

  private void showLabels(Cluster cluster) {
    Map<String, Object> byHost = new TreeMap<>();
    cluster.getSupervisors().values().forEach(s -> byHost.put(s.getHost(), Pin.labelsOf(s)));
    if (store != null) {
      store.showLabels(byHost);
    }
  }

  /** Returns the ids of the topologies that it has taken on. */
  private Set<String> pin(Topologies topologies, Cluster cluster, Map<String, Plan> known) {
    vacated.forgetOld();
    Set<String> own = new HashSet<>();
    List<TopologyDetails> all = new ArrayList<>(topologies.getTopologies());
    // One in a rebalance gets its slots back before a newcomer can take them.
    all.sort(
        Comparator.comparing(
            t -> remembered.getOrDefault(t.getId(), Collections.emptyMap()).isEmpty()));
    for (TopologyDetails topology : all) {
      String id = topology.getId();
      try {
        Map<String, Pin> pins = Pin.declaredIn(topology.getTopology());
        Plan plan = known.getOrDefault(id, Plan.NONE);
        if (plan.places || !pins.isEmpty()) {
          own.add(id);
          place(topology, cluster, pins, plan);
        } else if (ExtraWorkerTasks.isElastic(topology.getConf())) {
          own.add(id);
          placeElastic(topology, cluster, plan);
        } else if (String.valueOf(cluster.getStatus(id)).startsWith(PREFIX)) {
          setStatus(cluster, id, "");
        }
      } catch (RuntimeException failure) {
        own.remove(id);
        setStatus(cluster, id, PREFIX + "it is left to the usual scheduler, as pinning it failed.");
        logOnce("Weir cannot pin " + id, failure);
      }
    }
    remembered.keySet().retainAll(own);
    return own;
  }

  private void place(TopologyDetails topology, Cluster cluster, Map<String, Pin> pins, Plan plan) {
    String id = topology.getId();
    Map<ExecutorDetails, WorkerSlot> present = slotsOf(cluster, id);
    // Its workers may outlive a supervisor, so only a plan that names another host gives them up.
    boolean abandoned =
        present.entrySet().stream()
            .anyMatch(
                at ->
                    cluster.getSupervisorById(at.getValue().getNodeId()) == null
                        && !cluster
                            .getSupervisorsByHost(plan.hosts.get(at.getKey().getStartTask()))
                            .isEmpty());
    if (abandoned || !cluster.getUnassignedExecutors(topology).isEmpty()) {
      Map<ExecutorDetails, WorkerSlot> before = new HashMap<>(remembered.getOrDefault(id, present));
      before.putAll(present);
      setStatus(cluster, id, PREFIX + new Layout(cluster, topology, pins, plan, before).assign());
    } else if (!String.valueOf(cluster.getStatus(id)).startsWith(PREFIX)) {
      setStatus(cluster, id, PREFIX + "it is kept where it runs.");
    }
    remembered.put(id, slotsOf(cluster, id));
  }

  private void placeElastic(TopologyDetails topology, Cluster cluster, Plan plan) {
    String id = topology.getId();
    Map<ExecutorDetails, WorkerSlot> present = slotsOf(cluster, id);
    Map<ExecutorDetails, WorkerSlot> before = new HashMap<>(remembered.getOrDefault(id, present));
    before.putAll(present);
    ElasticLayout layout = new ElasticLayout(cluster, topology, before, vacated);
    int extraWorkers = plan.extraWorkers(layout.extraWorkersBefore(), System.currentTimeMillis());
    setStatus(cluster, id, PREFIX + layout.assign(extraWorkers, plan.stateless));
    remembered.put(id, slotsOf(cluster, id));
  }

  /** The usual scheduler works on a copy, which counts only if the pinned slots are untouched. */
  private void scheduleOthers(Topologies topologies, Cluster cluster, Set<String> own) {
    Map<String, TopologyDetails> others = new HashMap<>();
    topologies.getTopologies().forEach(topology -> others.put(topology.getId(), topology));
    others.keySet().removeAll(own);
    // One that clears whole hosts gets a second try, with the pinned ones out of its sight.
    for (boolean hideHosts : new boolean[] {false, true}) {
      Cluster copy = new WithoutPinned(cluster, own);
      if (hideHosts) {
        own.forEach(
            id ->
                slotsOf(cluster, id)
                    .values()
                    .forEach(slot -> copy.blacklistHost(cluster.getHost(slot.getNodeId()))));
      }
      delegate.schedule(new Topologies(others), copy);
      if (own.stream().allMatch(id -> slotsOf(copy, id).equals(slotsOf(cluster, id)))) {
        freshSlots.move(others.values(), cluster, copy);
        cluster.updateFrom(copy);
        return;
      }
    }
    for (TopologyDetails topology : others.values()) {
      if (cluster.needsScheduling(topology)) {
        setStatus(
            cluster,
            topology.getId(),
            PREFIX + "it waits, as the usual scheduler would move pinned workers.");
      }
    }
    throw new IllegalStateException("the usual scheduler would move pinned workers");
  }

  private static Map<ExecutorDetails, WorkerSlot> slotsOf(Cluster cluster, String id) {
    SchedulerAssignment assignment = cluster.getAssignmentById(id);
    return assignment == null ? new HashMap<>() : new HashMap<>(assignment.getExecutorToSlot());
  }

  /** Storm logs each status that is set. */
  private static void setStatus(Cluster cluster, String id, String status) {
    if (!status.equals(cluster.getStatus(id))) {
      cluster.setStatus(id, status);
    }
  }

  private void logOnce(String what, Throwable failure) {
    if (!lastFailure.equals(what + failure)) {
      lastFailure = what + failure;
      LOG.error(what, failure);
    }
  }

  @Override
  public Map<?, ?> config() {
    return delegate.config();
  }

  @Override
  public void cleanup() {
    if (reader != null) {
      reader.interrupt();
    }
    delegate.cleanup();
  }

  /** The default scheduler takes whatever the cluster says needs it, not what it is given. */
  private static final class WithoutPinned extends Cluster {
    private final Set<String> pinned;

    WithoutPinned(Cluster whole, Set<String> pinned) {
      super(whole);
      this.pinned = pinned;
    }

    @Override
    public boolean needsScheduling(TopologyDetails topology) {
      return !pinned.contains(topology.getId()) && super.needsScheduling(topology);
    }

    @Override
    public boolean needsSchedulingRas(TopologyDetails topology) {
      return !pinned.contains(topology.getId()) && super.needsSchedulingRas(topology);
    }
  }
}
