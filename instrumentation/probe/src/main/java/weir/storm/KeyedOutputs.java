package weir.storm;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.storm.generated.Grouping;
import org.apache.storm.task.GeneralTopologyContext;
import org.apache.storm.tuple.Fields;
import weir.probe.KeyRouter;

/** Finds the key in each tuple that one component emits to a keyed stage, and routes by it. */
final class KeyedOutputs {
  private final Map<String, List<Output>> byStream = new HashMap<>();

  KeyedOutputs(GeneralTopologyContext context, String component, List<KeyRouter> routers) {
    for (KeyRouter router : routers) {
      context
          .getSources(router.component)
          .forEach(
              (stream, grouping) -> {
                if (stream.get_componentId().equals(component)) {
                  Fields declared = context.getComponentOutputFields(stream);
                  byStream
                      .computeIfAbsent(stream.get_streamId(), id -> new ArrayList<>())
                      .add(new Output(router, declared, grouping));
                }
              });
    }
  }

  /** Any thread may call this. */
  void redirect(String stream, List<Object> values, List<Integer> receivers) {
    List<Output> outputs = byStream.get(stream);
    for (int i = 0; outputs != null && i < outputs.size(); i++) {
      Output output = outputs.get(i);
      output.router.redirect(receivers, output.hashOf(values));
    }
  }

  private static final class Output {
    final KeyRouter router;
    private final int[] keyFields;

    Output(KeyRouter router, Fields declared, Grouping grouping) {
      this.router = router;
      keyFields = grouping.get_fields().stream().mapToInt(declared::fieldIndex).toArray();
    }

    /** It is the hash of Storm's fields grouping. */
    int hashOf(List<Object> values) {
      Object[] key = new Object[keyFields.length];
      for (int i = 0; i < key.length; i++) {
        key[i] = values.get(keyFields[i]);
      }
      return Arrays.deepHashCode(key);
    }
  }
}
