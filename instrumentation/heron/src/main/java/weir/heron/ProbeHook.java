package weir.heron;

import java.util.Map;
import org.apache.heron.api.hooks.BaseTaskHook;
import org.apache.heron.api.hooks.info.BoltExecuteInfo;
import org.apache.heron.api.hooks.info.EmitInfo;
import org.apache.heron.api.hooks.info.SpoutAckInfo;
import org.apache.heron.api.hooks.info.SpoutFailInfo;
import org.apache.heron.api.topology.TopologyContext;

/** Measures one instance. An exception here would end it, so none gets out. */
public final class ProbeHook extends BaseTaskHook {
  /**
   * With each new physical plan Heron makes new hooks, on the instance's thread, and never prepares
   * those.
   */
  private static final ThreadLocal<InstanceProbe> OF_THREAD = new ThreadLocal<>();

  private volatile InstanceProbe probe = OF_THREAD.get();

  @Override
  public void prepare(Map<String, Object> conf, TopologyContext context) {
    prepare(conf, context, context);
  }

  /** The last is the object that leads to the instance's loop. */
  void prepare(Map<String, Object> conf, TopologyContext context, Object toLoop) {
    try {
      // A stateful instance is prepared again whenever it is restored.
      if (OF_THREAD.get() == null) {
        OF_THREAD.set(new InstanceProbe(conf, context));
      }
      probe = OF_THREAD.get();
      probe.attach(conf, context, toLoop);
    } catch (RuntimeException | LinkageError failure) {
      ProcessProbe.turnOff(failure);
    }
  }

  private boolean isOn() {
    return probe != null && ProcessProbe.isOn();
  }

  @Override
  public void boltExecute(BoltExecuteInfo info) {
    try {
      if (isOn()) {
        probe.executed(info.getTuple(), info.getExecuteLatency().toNanos());
      }
    } catch (RuntimeException | LinkageError failure) {
      ProcessProbe.turnOff(failure);
    }
  }

  @Override
  public void emit(EmitInfo info) {
    try {
      if (isOn()) {
        probe.emitted(info.getStream());
      }
    } catch (RuntimeException | LinkageError failure) {
      ProcessProbe.turnOff(failure);
    }
  }

  @Override
  public void spoutAck(SpoutAckInfo info) {
    try {
      if (isOn()) {
        probe.meter.acked(info.getCompleteLatency().toNanos());
      }
    } catch (RuntimeException | LinkageError failure) {
      ProcessProbe.turnOff(failure);
    }
  }

  @Override
  public void spoutFail(SpoutFailInfo info) {
    try {
      if (isOn()) {
        probe.meter.failed();
      }
    } catch (RuntimeException | LinkageError failure) {
      ProcessProbe.turnOff(failure);
    }
  }
}
