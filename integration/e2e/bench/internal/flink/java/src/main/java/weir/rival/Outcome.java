package weir.rival;

import java.time.Duration;
import java.util.Map;
import org.apache.flink.autoscaler.JobAutoScalerContext;
import org.apache.flink.autoscaler.event.AutoScalerEventHandler;
import org.apache.flink.autoscaler.realizer.ScalingRealizer;
import org.apache.flink.autoscaler.tuning.ConfigChanges;

/** Receives what comes of a cycle: parallelisms, or an error that Flink turned into an event. */
final class Outcome
    implements ScalingRealizer<String, JobAutoScalerContext<String>>,
        AutoScalerEventHandler<String, JobAutoScalerContext<String>> {
  private static final String ERROR_REASON = "AutoscalerError";

  private Map<String, String> parallelisms = Map.of();
  private String error;

  /** Returns the parallelisms by vertex id, if any were chosen. An error stands for good. */
  Map<String, String> parallelisms() {
    if (error != null) {
      throw new IllegalStateException(error);
    }
    return parallelisms;
  }

  @Override
  public void realizeParallelismOverrides(
      JobAutoScalerContext<String> context, Map<String, String> overrides) {
    parallelisms = overrides;
  }

  @Override
  public void realizeConfigOverrides(JobAutoScalerContext<String> context, ConfigChanges changes) {
    throw new UnsupportedOperationException("there is no memory to tune");
  }

  @Override
  public void handleEvent(
      JobAutoScalerContext<String> context,
      Type type,
      String reason,
      String message,
      String messageKey,
      Duration interval) {
    if (ERROR_REASON.equals(reason)) {
      error = reason + ": " + message;
    }
  }
}
