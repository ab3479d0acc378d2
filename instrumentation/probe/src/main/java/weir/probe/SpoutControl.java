package weir.probe;

/**
 * What an engine must offer for its spouts to be held back. Only the reporter's thread calls it.
 */
public interface SpoutControl {
  /**
   * Puts a token bucket before the running spout with this first task, unless it has that, and sets
   * its limit on tuples in flight, or for 0 restores its own. Tells whether it could.
   */
  boolean applyLimits(int firstTask, TokenBucket tokenBucket, long inFlight);
}
