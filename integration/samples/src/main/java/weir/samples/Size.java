package weir.samples;

import java.io.Serializable;
import org.apache.storm.topology.BoltDeclarer;
import org.apache.storm.topology.ComponentConfigurationDeclarer;
import org.apache.storm.topology.IRichBolt;
import org.apache.storm.topology.TopologyBuilder;

/** A component's executors, and its tasks or null to leave those to the cluster. */
final class Size implements Serializable {
  private static final long serialVersionUID = 1L;

  private final int executors;
  private final Integer tasks;

  Size(int executors, Integer tasks) {
    this.executors = executors;
    this.tasks = tasks;
  }

  int executors() {
    return executors;
  }

  static Size of(String component, int executors, Integer tasks) {
    if (tasks != null && tasks < executors) {
      throw new IllegalArgumentException(
          component + " cannot have " + executors + " executors with only " + tasks + " tasks");
    }
    return new Size(executors, tasks);
  }

  /** Reads {@code --COMPONENT-executors} and {@code --COMPONENT-tasks}. */
  static Size from(Flags flags, String component) {
    return of(
        component,
        flags.count("--" + component + "-executors", 1).orElse(1),
        flags.count("--" + component + "-tasks", 1).orElse(null));
  }

  /** Adds a bolt of the size that the flags give it. */
  static BoltDeclarer addBolt(TopologyBuilder builder, Flags flags, String name, IRichBolt bolt) {
    Size size = from(flags, name);
    BoltDeclarer declarer = builder.setBolt(name, bolt, size.executors);
    size.setTasks(declarer);
    return declarer;
  }

  void setTasks(ComponentConfigurationDeclarer<?> component) {
    if (tasks != null) {
      component.setNumTasks(tasks);
    }
  }
}
