package weir.heron;

import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.time.Duration;
import java.util.Map;
import org.apache.heron.api.topology.TopologyContext;
import org.apache.heron.api.tuple.Tuple;
import org.apache.heron.common.basics.WakeableLooper;
import weir.probe.Counter;
import weir.probe.ExecutorMeter;
import weir.probe.RealtimeState;
import weir.probe.Wait;

/**
 * One spout or bolt. Its thread waits in a loop, and works between the waits. Timing those takes in
 * what hooks do not see: deserialization, ticks and timers.
 */
final class InstanceProbe {
  /** A spout without input never waits: its loop only comes round again, in less time than this. */
  private static final long SPIN_NANOS = 20_000;

  final ExecutorMeter meter = new ExecutorMeter();
  final int task;

  /** It is null for a bolt. */
  final PendingLimit limit;

  private final Counter input;
  private volatile Rounds rounds;

  InstanceProbe(Map<String, Object> conf, TopologyContext context) {
    task = context.getThisTaskId();
    input = meter.addTask(task);
    Map<?, ?> sources = context.getThisSources();
    boolean isSpout = sources == null || sources.isEmpty();
    limit = isSpout ? new PendingLimit(conf) : null;
    if (isSpout) {
      meter.timeTuples(0);
    }
    meter.claim();
    meter.beginWait(Wait.INPUT);
  }

  /** Joins the instance's loop, and begins to report. */
  void attach(Map<String, Object> conf, TopologyContext context, Object toLoop) {
    if (joinLoop(conf, toLoop) || limit == null) {
      meter.seesAllWaits();
    }
    ProcessProbe.join(this, conf, context);
  }

  boolean isInLoop() {
    return rounds != null;
  }

  private boolean joinLoop(Map<String, Object> conf, Object context) {
    try {
      WakeableLooper loop =
          (WakeableLooper) field(field(context, "metricsCollector"), "runnableToGatherMetrics");
      Rounds next = new Rounds(loop, conf, rounds == null ? Wait.INPUT : rounds.open);
      // Heron adds its own task after preparing hooks, so this comes first.
      loop.addTasksOnWakeup(guarded(next::begin));
      rounds = next;
      return true;
    } catch (ReflectiveOperationException | RuntimeException unknownVersion) {
      ProcessProbe.log(
          "cannot see the instance's loop, so only execute is timed: " + unknownVersion);
      return false;
    }
  }

  private static Object field(Object owner, String name) throws ReflectiveOperationException {
    Field field = owner.getClass().getDeclaredField(name);
    field.setAccessible(true);
    return field.get(owner);
  }

  void executed(Tuple tuple, long nanos) {
    if (rounds == null) {
      meter.endWait(Wait.INPUT, nanos);
    }
    meter.executed(input, tuple.getSourceComponent(), tuple.getSourceStreamId());
    if (rounds == null) {
      meter.beginWait(Wait.INPUT);
    }
  }

  void emitted(String stream) {
    meter.emitted(stream);
    if (limit != null) {
      meter.rootEmitted();
    }
  }

  private static Runnable guarded(Runnable work) {
    return () -> {
      try {
        work.run();
      } catch (RuntimeException | LinkageError failure) {
        ProcessProbe.turnOff(failure);
      }
    };
  }

  /**
   * The rounds of the loop since the instance was last prepared. It is for the instance's thread.
   */
  private final class Rounds {
    private final WakeableLooper loop;
    private final Method untilNextTimer;
    private final Map<String, Object> conf;
    private final Runnable end = guarded(this::end);

    /** It is null during a round. */
    private Wait open;

    private boolean isEndSet;
    private long waitingSince;
    private long progress;

    Rounds(WakeableLooper loop, Map<String, Object> conf, Wait open) throws NoSuchMethodException {
      untilNextTimer = WakeableLooper.class.getDeclaredMethod("getNextTimeoutInterval");
      untilNextTimer.setAccessible(true);
      this.loop = loop;
      this.conf = conf;
      this.open = open;
    }

    void begin() {
      if (rounds != this) {
        return;
      }
      // Also once the probe is off, which lifts the limit.
      if (limit != null) {
        limit.applyTo(conf);
      }
      if (!ProcessProbe.isOn() || isEndSet) {
        return;
      }
      if (open != null) {
        meter.endWait(open);
        if (open != Wait.INPUT && System.nanoTime() - waitingSince < SPIN_NANOS) {
          meter.recountWait(open, Wait.INPUT);
        }
      }
      open = null;
      progress = meter.progress();
      setEnd();
    }

    /** Timers run after the tasks, and this one after those that are due now. */
    private void setEnd() {
      isEndSet = true;
      loop.registerTimerEvent(Duration.ZERO, end);
    }

    private boolean isTimerDue() {
      try {
        return ((Duration) untilNextTimer.invoke(loop)).isNegative();
      } catch (ReflectiveOperationException failure) {
        throw new IllegalStateException(failure);
      }
    }

    void end() {
      if (rounds != this || open != null) {
        return;
      }
      // One that fell due during the round runs after this, and its work is no wait.
      if (isTimerDue()) {
        setEnd();
        return;
      }
      isEndSet = false;
      if (limit == null) {
        meter.worked();
        open = Wait.INPUT;
      } else {
        open = limit.isReachedBy(meter.inFlight()) ? Wait.PENDING_LIMIT : Wait.BACKPRESSURE;
      }
      boolean wasEmpty = meter.progress() == progress;
      meter.beginWait(open);
      RealtimeState realtime = meter.controls().realtimeStateIfAny();
      if (wasEmpty && realtime != null && realtime.isWoken()) {
        napInsteadOfSpinning();
      }
      waitingSince = System.nanoTime();
    }

    /** With a real-time priority, a spinning spout would shut all others out of its core. */
    private void napInsteadOfSpinning() {
      try {
        RealtimeState.nap();
      } catch (InterruptedException stopping) {
        Thread.currentThread().interrupt();
      }
    }
  }
}
