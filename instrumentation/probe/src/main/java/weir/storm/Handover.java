package weir.storm;

import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import org.apache.storm.Config;
import org.apache.storm.generated.Assignment;
import org.apache.storm.generated.RebalanceOptions;
import org.apache.storm.generated.StormBase;
import org.apache.storm.generated.TopologyStatus;
import org.apache.storm.utils.ObjectReader;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import weir.probe.Drain;

/**
 * Takes a worker through a rebalance. Its spouts are closed from the start of the drain, which the
 * sidecar or Nimbus begins, until the worker ends or is connected to its new peers. Nimbus alone
 * would activate them before the supervisors act, and they would fill the queues just drained.
 *
 * <p>It learns of the rebalance from ZooKeeper, so losing the sidecar does no harm at any step.
 * Between rebalances it closes the spouts for a barrier, which needs no ZooKeeper.
 */
final class Handover {
  private static final Logger LOG = LoggerFactory.getLogger(Handover.class);
  private static final String BLOB_INTERVAL = "supervisor.localizer.update.blob.interval.secs";
  private static final long POLL_MILLIS = 50;
  private static final long MARGIN_SECONDS = 20;

  private enum State {
    RUNNING,
    /** Keys are being moved. */
    AT_BARRIER,
    DRAINING,
    /** The rebalance ends this worker. */
    REPLACED,
    /** It leaves this worker running. */
    RECONNECTING
  }

  private final StormWorker worker;
  private final SpoutGates gates;
  private final Drain drain;
  private final Drain barrier;
  private final long timeout;

  private State state = State.RUNNING;
  private boolean wasActive;
  private Assignment before;
  private boolean restartsAll;
  private long reassignedAt;
  private Reconnection reconnection;

  Handover(
      StormWorker worker, SpoutGates gates, Drain drain, Drain barrier, Map<String, Object> conf) {
    this.worker = worker;
    this.gates = gates;
    this.drain = drain;
    this.barrier = barrier;
    // The supervisor fetches new settings, and the worker its assignment, at these intervals.
    long seconds =
        MARGIN_SECONDS
            + ObjectReader.getInt(conf.get(BLOB_INTERVAL), 30)
            + ObjectReader.getInt(conf.get(Config.TASK_REFRESH_POLL_SECS), 10);
    timeout = TimeUnit.SECONDS.toNanos(seconds);
  }

  /** Runs until it is interrupted. The source gives null until the executors run. */
  static void watch(Callable<Handover> source) {
    Handover handover = null;
    try {
      while (true) {
        if (handover == null) {
          handover = source.call();
        } else {
          handover.poll(System.nanoTime());
        }
        Thread.sleep(POLL_MILLIS);
      }
    } catch (InterruptedException workerEnds) {
      // Spouts that are closed stay so.
      Thread.currentThread().interrupt();
    } catch (Exception | LinkageError failure) {
      LOG.warn("Weir leaves this worker's spouts to Storm in a rebalance", failure);
      if (handover != null) {
        handover.drain.declareSupport(false);
        handover.giveUp();
      }
    }
  }

  /** Whatever goes wrong, it leaves the spouts to Storm. */
  void poll(long now) {
    drain.declareSupport(true);
    try {
      advance(now);
    } catch (RuntimeException unreadable) {
      LOG.warn("Weir cannot tell whether this worker will be replaced", unreadable);
      giveUp();
    }
    drain.noteSpouts(state == State.DRAINING ? gates.state() : Drain.Spouts.OPEN);
    barrier.noteSpouts(state == State.AT_BARRIER ? gates.state() : Drain.Spouts.OPEN);
  }

  private void advance(long now) {
    boolean active = worker.isActive();
    boolean deactivated = wasActive && !active;
    wasActive = active;
    boolean holdsBarrier = active && barrier.isRequested(now) && !drain.isRequested(now);
    if (state == State.AT_BARRIER && !holdsBarrier) {
      barrier.end();
      open();
    }
    if (deactivated) {
      onDeactivation();
    }
    switch (state) {
      case RUNNING:
        if (active && drain.isRequested(now)) {
          beginDrain();
        } else if (holdsBarrier) {
          gates.closeSources();
          state = State.AT_BARRIER;
        }
        break;
      case AT_BARRIER:
        gates.closeSources();
        break;
      case DRAINING:
        if (worker.isReassigned() || active && !drain.isRequested(now)) {
          endDrain(now);
        } else {
          gates.closeSources();
        }
        break;
      case REPLACED:
        awaitEnd(now);
        break;
      default:
        awaitPeers(now);
    }
    if (state == State.REPLACED || state == State.RECONNECTING) {
      gates.closeAll();
    }
  }

  private void onDeactivation() {
    // Before asking ZooKeeper, as a short drain may end meanwhile.
    gates.closeAll();
    StormBase base = worker.readBase();
    TopologyStatus status = base == null ? TopologyStatus.KILLED : base.get_status();
    if (status == TopologyStatus.REBALANCING) {
      if (state != State.DRAINING) {
        beginDrain();
      }
      restartsAll |= drainsForOverrides(base);
    } else if (state == State.RUNNING && status == TopologyStatus.ACTIVE) {
      // The rebalance had no drain, and is over already.
      beginDrain();
    } else if (state == State.RUNNING) {
      gates.open();
    }
  }

  private void beginDrain() {
    gates.closeSources();
    before = worker.readAssignment();
    state = State.DRAINING;
  }

  private void endDrain(long now) {
    Assignment after = worker.readAssignment();
    reassignedAt = now;
    drain.end();
    if (restartsAll || !worker.executors().equals(Reconnection.executorsIn(worker.slot(), after))) {
      LOG.info("Weir keeps any spouts closed, as the rebalance replaces this worker");
      state = State.REPLACED;
    } else if (before != null && !before.equals(after)) {
      reconnection = new Reconnection(worker, before, after);
      state = State.RECONNECTING;
    } else {
      open();
    }
  }

  private void awaitEnd(long now) {
    if (now - reassignedAt > timeout) {
      LOG.warn("Weir opens any spouts again, as this worker was not replaced");
      open();
    } else if (!restartsAll) {
      // A supervisor that has to stop a worker itself leaves the slot idle for longer.
      worker.refreshAssignment();
    }
  }

  private void awaitPeers(long now) {
    if (reconnection.advance() || now - reassignedAt > timeout) {
      open();
      // The assignment may have changed for another cause, with the rebalance still to come.
      wasActive = true;
    }
  }

  private void giveUp() {
    drain.end();
    barrier.end();
    open();
  }

  private void open() {
    gates.open();
    state = State.RUNNING;
    restartsAll = false;
  }

  /** Overrides change the topology's files, for which supervisors restart all its workers. */
  private static boolean drainsForOverrides(StormBase base) {
    RebalanceOptions options = base.get_topology_action_options().get_rebalance_options();
    String settings = options.get_topology_conf_overrides();
    boolean overrides =
        settings != null && !settings.isEmpty()
            || options.get_topology_resources_overrides_size() > 0;
    return overrides && options.get_wait_secs() > 0;
  }
}
