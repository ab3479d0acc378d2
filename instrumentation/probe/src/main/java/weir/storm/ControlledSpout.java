package weir.storm;

import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.apache.storm.spout.ISpout;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.TopologyContext;
import weir.probe.TokenBucket;

/**
 * One task's spout, behind its executor's gate and token bucket. The spout sees activate() and
 * deactivate() in turn, whether Storm or the gate is the cause.
 */
final class ControlledSpout implements ISpout {
  private static final long serialVersionUID = 1;

  /** A real-time thread whose release is overdue would otherwise spin at a closed gate. */
  private static final long CLOSED_PARK_NANOS = TimeUnit.MILLISECONDS.toNanos(1);

  private final ISpout spout;
  private final transient Controls controls;
  private final boolean isFirst;

  /** Set while Storm takes the spout for active, and it is not. */
  private boolean suspended;

  /** What the tasks of one executor share. Each is null until it is needed. */
  static final class Controls {
    volatile SpoutGate gate;
    volatile TokenBucket tokenBucket;
  }

  ControlledSpout(ISpout spout, Controls controls, boolean isFirst) {
    this.spout = spout;
    this.controls = controls;
    this.isFirst = isFirst;
  }

  @Override
  public void nextTuple() {
    if (isClosed()) {
      waitAtGate();
      return;
    }
    if (suspended) {
      setSuspended(false);
      spout.activate();
    }
    TokenBucket bucket = controls.tokenBucket;
    // The first task asks the token bucket for all, so that none gets the others' share.
    if (bucket == null || (isFirst ? bucket.admits(System.nanoTime()) : !bucket.isClosed())) {
      spout.nextTuple();
    }
  }

  private boolean isClosed() {
    SpoutGate gate = controls.gate;
    return gate != null && gate.isClosed();
  }

  private void waitAtGate() {
    if (!suspended && controls.gate.deactivates()) {
      spout.deactivate();
      setSuspended(true);
    }
    if (isFirst) {
      LockSupport.parkNanos(CLOSED_PARK_NANOS);
    }
  }

  private void setSuspended(boolean isSuspended) {
    suspended = isSuspended;
    controls.gate.countDeactivated(isSuspended ? 1 : -1);
  }

  @Override
  public void activate() {
    if (isClosed()) {
      setSuspended(true);
    } else {
      spout.activate();
    }
  }

  @Override
  public void deactivate() {
    if (suspended) {
      setSuspended(false);
    } else {
      spout.deactivate();
    }
  }

  @Override
  public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector out) {
    spout.open(conf, context, out);
  }

  @Override
  public void close() {
    spout.close();
  }

  @Override
  public void ack(Object id) {
    spout.ack(id);
  }

  @Override
  public void fail(Object id) {
    spout.fail(id);
  }
}
