package weir.probe;

import java.util.Collection;

/** What an engine must offer for its threads to be woken. Only the reporter's thread calls it. */
public interface WakeSupport {
  /** Returns the wake signal of the executor with this first task, or null if it can have none. */
  WakeSignal signalOf(int firstTask);

  /** Returns the kernel's ids of the threads that carry tuples, as far as none of them polls. */
  Collection<Long> helperThreads();
}
