package weir.heron;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.lang.reflect.Proxy;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.heron.api.topology.TopologyContext;
import org.apache.heron.common.basics.ExecutorLooper;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

class InstanceProbeTest {
  /** A bolt's progress grows by one as each round ends. */
  @Test
  @Timeout(value = 30, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
  void timerThatFallsDueDuringRoundIsPartOfIt(@TempDir Path folder) {
    ExecutorLooper loop = new ExecutorLooper();
    InstanceProbe probe = boltIn(loop, folder.resolve("probe.sock"));
    AtomicLong atWork = new AtomicLong(-1);
    AtomicLong atTick = new AtomicLong(-1);
    Runnable tick =
        () -> {
          atTick.set(probe.meter.progress());
          loop.registerTimerEvent(Duration.ofMillis(50), loop::exitLoop);
        };
    loop.addTasksOnWakeup(
        () -> {
          if (atWork.compareAndSet(-1, probe.meter.progress())) {
            loop.registerTimerEvent(Duration.ZERO, tick);
          }
        });

    loop.loop();

    assertEquals(atWork.get(), atTick.get(), "the round ended before the tick");
    assertTrue(probe.meter.progress() > atTick.get(), "the round never ended");
  }

  private InstanceProbe boltIn(ExecutorLooper loop, Path socket) {
    Map<String, Object> conf = Map.of("weir.probe.socket", socket.toString());
    Map<String, Object> answers =
        Map.of(
            "getThisTaskId", 1, "getTopologyId", "wc", "getThisSources", Map.of("source", "all"));
    TopologyContext context =
        (TopologyContext)
            Proxy.newProxyInstance(
                getClass().getClassLoader(),
                new Class<?>[] {TopologyContext.class},
                (proxy, method, args) -> answers.get(method.getName()));
    InstanceProbe probe = new InstanceProbe(conf, context);
    probe.attach(conf, context, new StandInInstance.Context(new StandInInstance.Collector(loop)));
    return probe;
  }
}
