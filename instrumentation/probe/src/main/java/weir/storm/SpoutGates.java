package weir.storm;

import java.util.Set;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.function.Predicate;
import org.apache.storm.spout.CheckpointSpout;
import weir.probe.Drain;

/** The gates of a worker's spouts. One thread opens and closes them. */
final class SpoutGates {
  private final Set<SpoutGate> sources = new CopyOnWriteArraySet<>();

  /** A stateful bolt acks only at a checkpoint, so checkpoints go on during a drain. */
  private final Set<SpoutGate> checkpoints = new CopyOnWriteArraySet<>();

  private final Predicate<SpoutGate> install;

  /**
   * The predicate puts a gate before its spouts, unless it is there, and tells whether it could.
   */
  SpoutGates(Predicate<SpoutGate> install) {
    this.install = install;
  }

  void add(String component, SpoutGate gate) {
    (CheckpointSpout.CHECKPOINT_COMPONENT_ID.equals(component) ? checkpoints : sources).add(gate);
  }

  void closeSources() {
    sources.stream().filter(install).forEach(SpoutGate::close);
  }

  void closeAll() {
    closeSources();
    checkpoints.stream().filter(install).forEach(SpoutGate::close);
  }

  void open() {
    sources.forEach(SpoutGate::open);
    checkpoints.forEach(SpoutGate::open);
  }

  Drain.Spouts state() {
    if (!sources.stream().allMatch(SpoutGate::isClosed)) {
      return Drain.Spouts.OPEN;
    }
    boolean empty =
        sources.stream().allMatch(gate -> gate.isDeactivated() && !gate.hasTuplesInFlight());
    if (empty) {
      return Drain.Spouts.EMPTY;
    }
    return sources.stream().allMatch(SpoutGate::isReached)
        ? Drain.Spouts.STOPPED
        : Drain.Spouts.CLOSED;
  }
}
