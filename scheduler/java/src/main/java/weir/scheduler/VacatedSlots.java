package weir.scheduler;

import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.apache.storm.scheduler.ExecutorDetails;
import org.apache.storm.scheduler.WorkerSlot;
import org.apache.storm.utils.Time;

/**
 * Remembers the slots that were taken from workers, until their supervisors must have heard of it.
 * A supervisor that first hears of the same executors in that slot again lets the old worker run
 * on. One that was emptied would then stay closed for two minutes.
 */
final class VacatedSlots {
  /** A supervisor asks Nimbus for its assignments every 10 s. */
  private static final long NOTICE_MILLIS = 25_000;

  private final Map<WorkerSlot, Long> since = new HashMap<>();
  private final Map<WorkerSlot, Set<ExecutorDetails>> formerExecutors = new HashMap<>();

  void add(WorkerSlot slot, Set<ExecutorDetails> executors) {
    since.put(slot, Time.currentTimeMillis());
    formerExecutors.put(slot, executors);
  }

  void forgetOld() {
    since.values().removeIf(at -> Time.currentTimeMillis() - at > NOTICE_MILLIS);
    formerExecutors.keySet().retainAll(since.keySet());
  }

  /** Tells whether a worker may still be running or ending there. */
  boolean contains(WorkerSlot slot) {
    return since.containsKey(slot);
  }

  boolean wouldRevive(WorkerSlot slot, Set<ExecutorDetails> executors) {
    return executors.equals(formerExecutors.get(slot));
  }
}
