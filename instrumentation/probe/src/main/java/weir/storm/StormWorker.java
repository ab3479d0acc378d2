package weir.storm;

import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.storm.generated.Assignment;
import org.apache.storm.generated.NodeInfo;
import org.apache.storm.generated.StormBase;

/** What a handover needs of the worker that it runs in. Any call may fail with an exception. */
interface StormWorker {
  /** Returns the slot that the worker runs in. */
  NodeInfo slot();

  /** Returns the executors that it was started with, without Storm's system executor. */
  Set<List<Long>> executors();

  /** Tells whether Storm has its spouts active. It may be a second behind ZooKeeper. */
  boolean isActive();

  /** Reads the topology's status from ZooKeeper. It is null for one that is gone. */
  StormBase readBase();

  /** Reads the assignment from ZooKeeper, or null, and watches it. */
  Assignment readAssignment();

  /** Tells whether Nimbus has written the assignment since it was last read. */
  boolean isReassigned();

  /**
   * Has Storm ask the supervisor for the assignment within a second, and not at its next poll.
   * Storm then ends the worker if it has other executors, and else updates its routes.
   */
  void refreshAssignment();

  /** Returns the slot of each task that it sends to. */
  Map<Integer, NodeInfo> routes();

  /** Tells whether its connection to a slot is up. If not, it starts to connect again. */
  boolean connect(NodeInfo slot);
}
