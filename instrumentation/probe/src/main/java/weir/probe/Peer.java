package weir.probe;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

/** Another worker of the topology. Methods are for the thread of the peers, but to admit. */
public final class Peer {
  /** A worker that is silent for so long is frozen, or cut off. */
  private static final long SILENCE_NANOS = TimeUnit.SECONDS.toNanos(1);

  /** Keys that leave a worker which has only paused lose their order, so they wait longer. */
  private static final long KEYS_SILENCE_NANOS = TimeUnit.SECONDS.toNanos(10);

  /** The first task of each of its executors, in order. */
  final List<Integer> executors;

  /** Its number as an extra worker, or 0 for a base worker. */
  final int number;

  final PeerLink link;

  /** Null until it has been heard. */
  PeerStatus status;

  /** Whether a tuple for it would arrive, as of the latest round. */
  boolean connected;

  private volatile long heardAt;
  private volatile boolean admits;
  private volatile boolean takesKeys;
  private final AtomicLong sent = new AtomicLong();

  /** Takes the first task of each of its executors. */
  public Peer(Collection<Integer> executors, int number, PeerLink link) {
    this.executors = new ArrayList<>(executors);
    this.number = number;
    this.link = link;
    Collections.sort(this.executors);
  }

  void hear(PeerStatus latest, long now) {
    if (status != null && status.process != latest.process) {
      sent.set(0);
      takesKeys = false;
    }
    status = latest;
    heardAt = now;
  }

  boolean isHeard(long now) {
    return status != null && now - heardAt <= SILENCE_NANOS;
  }

  /** Tells whether the way there and back is proven, for the process that asks. */
  boolean isReachable(long process, long now) {
    return connected && isHeard(now) && status.heardProcess == process;
  }

  /**
   * Counts a tuple for it, or returns false if it takes none. Any thread may call this. The count
   * comes first, so whoever reads it after {@link #setAdmits} has missed no tuple.
   */
  boolean admit() {
    sent.incrementAndGet();
    if (admits) {
      return true;
    }
    sent.decrementAndGet();
    return false;
  }

  /**
   * Counts a tuple of a key that it has, or returns false if it is lost. Any thread may call it.
   */
  boolean admitKeyed() {
    boolean admitted = takesKeys;
    if (admitted) {
      sent.incrementAndGet();
    }
    return admitted;
  }

  /** It takes keys from when it is first usable until it is lost, even if it closes meanwhile. */
  void reviewKeys(boolean usable, long now) {
    takesKeys = usable || takesKeys && connected && now - heardAt <= KEYS_SILENCE_NANOS;
  }

  boolean takesKeys() {
    return takesKeys;
  }

  void setAdmits(boolean value) {
    admits = value;
  }

  boolean admits() {
    return admits;
  }

  long sent() {
    return sent.get();
  }
}
