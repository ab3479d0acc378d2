package weir.heron;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.apache.heron.api.topology.TopologyContext;
import weir.probe.SpoutControl;
import weir.probe.TokenBucket;
import weir.probe.WakeSignal;
import weir.probe.WakeSupport;
import weir.probe.WorkerMeter;

/** What one JVM reports. It holds one instance, except in Heron's simulator. */
final class ProcessProbe implements WakeSupport, SpoutControl {
  private static final Logger LOG = Logger.getLogger(ProcessProbe.class.getName());
  private static final AtomicBoolean OFF = new AtomicBoolean();
  private static final AtomicReference<ProcessProbe> ONLY = new AtomicReference<>();

  private final WorkerMeter meter;
  private final Map<Integer, InstanceProbe> instances = new ConcurrentHashMap<>();

  /** Heron wakes its threads itself, so this only stands for that. */
  private final WakeSignal signal = new WakeSignal(() -> false);

  private List<Long> gateways = Collections.emptyList();

  private ProcessProbe(TopologyContext context) {
    // The sidecar knows a process by these too. Nothing else tells an instance its container.
    List<String> args = Arrays.asList(read(Paths.get("/proc", "self", "cmdline")).split("\0"));
    String container = argument(args, "-stmgr_id", "stmgr-0").substring("stmgr-".length());
    meter =
        new WorkerMeter(
            argument(args, "-topology_id", context.getTopologyId()), Integer.parseInt(container));
  }

  static void join(InstanceProbe instance, Map<String, Object> conf, TopologyContext context) {
    ProcessProbe process =
        ONLY.updateAndGet(known -> known == null ? new ProcessProbe(context) : known);
    process.instances.put(instance.task, instance);
    process.meter.add(instance.meter);
    process.meter.wakeBy(process);
    process.meter.limitBy(process);
    if (isOn()) {
      Object socket = conf.getOrDefault("weir.probe.socket", "/run/weir/probe.sock");
      process.meter.start(socket.toString(), ProcessProbe::log);
    }
  }

  static boolean isOn() {
    return !OFF.get();
  }

  /** Ends all measuring: totals with a hole in them would mislead, and the instance must go on. */
  static void turnOff(Throwable cause) {
    if (OFF.compareAndSet(false, true)) {
      ProcessProbe process = ONLY.get();
      if (process != null) {
        process.meter.stop();
      }
      LOG.log(Level.WARNING, "Weir's probe turned itself off; the instance is unaffected", cause);
    }
  }

  static void log(String state) {
    LOG.info("Weir's probe: " + state);
  }

  @Override
  public WakeSignal signalOf(int firstTask) {
    return signal;
  }

  @Override
  public Collection<Long> helperThreads() {
    if (gateways.isEmpty()) {
      List<Long> found = new ArrayList<>();
      try (DirectoryStream<Path> threads =
          Files.newDirectoryStream(Paths.get("/proc", "self", "task"))) {
        for (Path thread : threads) {
          if ("GatewayThread".equals(read(thread.resolve("comm")).trim())) {
            found.add(Long.valueOf(String.valueOf(thread.getFileName())));
          }
        }
      } catch (IOException notLinux) {
        return gateways;
      }
      gateways = Collections.unmodifiableList(found);
    }
    return gateways;
  }

  @Override
  public boolean applyLimits(int firstTask, TokenBucket tokenBucket, long inFlight) {
    InstanceProbe instance = instances.get(firstTask);
    return instance.limit != null && instance.isInLoop() && instance.limit.want(inFlight);
  }

  private static String argument(List<String> args, String name, String fallback) {
    int at = args.lastIndexOf(name);
    return at < 0 || at + 1 == args.size() ? fallback : args.get(at + 1);
  }

  private static String read(Path file) {
    try {
      return new String(Files.readAllBytes(file), StandardCharsets.UTF_8);
    } catch (IOException gone) {
      return "";
    }
  }
}
