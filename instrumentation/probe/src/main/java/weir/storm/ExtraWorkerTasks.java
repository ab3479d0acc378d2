package weir.storm;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.IntSummaryStatistics;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.storm.Config;
import org.apache.storm.utils.ObjectReader;
import weir.probe.SpreadStage;

/** Which of a topology's tasks are for which extra worker. The scheduler and the probe go by it. */
public final class ExtraWorkerTasks {
  private final Map<String, SpreadStage> shuffled;
  private final Map<String, SpreadStage> keyed;

  /** Takes a topology's stored settings, and the component of each task. */
  public ExtraWorkerTasks(Map<String, Object> conf, Map<Integer, String> components) {
    Map<String, IntSummaryStatistics> tasks = new HashMap<>();
    components.forEach(
        (task, name) -> tasks.computeIfAbsent(name, n -> new IntSummaryStatistics()).accept(task));
    shuffled = read(conf, Settings.SPREAD_STAGES, tasks);
    keyed = read(conf, Settings.KEYED_STAGES, tasks);
  }

  private static Map<String, SpreadStage> read(
      Map<String, Object> conf, String key, Map<String, IntSummaryStatistics> tasks) {
    int workers = ObjectReader.getInt(conf.get(Settings.EXTRA_WORKERS));
    Map<String, SpreadStage> stages = new TreeMap<>();
    ((Map<?, ?>) conf.getOrDefault(key, Collections.emptyMap()))
        .forEach(
            (name, each) -> {
              IntSummaryStatistics own = tasks.get(String.valueOf(name));
              int perWorker = ObjectReader.getInt(each);
              stages.put(
                  String.valueOf(name),
                  new SpreadStage(own.getMin(), own.getMax(), workers, perWorker));
            });
    return stages;
  }

  /** Tells whether a topology has spread stages, and the probe that routes to them. */
  public static boolean isElastic(Map<String, Object> conf) {
    return conf.get(Settings.SPREAD_STAGES) instanceof Map
        && Submission.texts(conf.get(Config.TOPOLOGY_AUTO_TASK_HOOKS))
            .contains(CountingHook.class.getName());
  }

  /** Returns the number of the extra worker for the executor with this first task, or else 0. */
  public int numberOf(int firstTask) {
    return Stream.concat(shuffled.values().stream(), keyed.values().stream())
        .mapToInt(stage -> stage.extraWorkerOf(firstTask))
        .max()
        .orElse(0);
  }

  /** Returns the number of the extra worker that all these executors are for, or else 0. */
  int numberOf(Collection<Integer> firstTasks) {
    int first = numberOf(firstTasks.iterator().next());
    return firstTasks.stream().allMatch(task -> numberOf(task) == first) ? first : 0;
  }

  List<SpreadStage> stages() {
    return new ArrayList<>(shuffled.values());
  }

  Map<String, SpreadStage> keyedStages() {
    return Collections.unmodifiableMap(keyed);
  }

  /** Tells whether a component's tasks in extra workers get a place only on request. */
  public boolean isKeyed(String component) {
    return keyed.containsKey(component);
  }
}
