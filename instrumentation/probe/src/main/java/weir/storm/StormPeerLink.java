package weir.storm;

import java.util.List;
import java.util.Map;
import org.apache.storm.generated.NodeInfo;
import weir.probe.PeerLink;

/** The connections to one other worker, through Storm's own state. */
final class StormPeerLink implements PeerLink {
  private final StormWorker worker;
  private final TimedTransport transport;
  private final NodeInfo slot;
  private final List<Integer> tasks;
  private final List<Integer> targets;
  private final StatusLink statuses;

  /** The targets are those of the other worker's tasks to which this one may send. */
  StormPeerLink(
      StormWorker worker,
      TimedTransport transport,
      NodeInfo slot,
      List<Integer> tasks,
      List<Integer> targets,
      StatusLink statuses) {
    this.worker = worker;
    this.transport = transport;
    this.slot = slot;
    this.tasks = tasks;
    this.targets = targets;
    this.statuses = statuses;
  }

  @Override
  public boolean carriesTuples() {
    Map<Integer, NodeInfo> routes = worker.routes();
    return targets.isEmpty()
        || targets.stream().allMatch(task -> slot.equals(routes.get(task))) && worker.connect(slot);
  }

  @Override
  public void send(byte[] status) {
    statuses.send(status);
  }

  @Override
  public void liftBackpressure() {
    transport.liftBackpressure(tasks);
  }

  @Override
  public void close() {
    statuses.close();
  }
}
