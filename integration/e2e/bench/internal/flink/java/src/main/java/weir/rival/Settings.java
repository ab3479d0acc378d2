package weir.rival;

import java.lang.reflect.Field;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.autoscaler.config.AutoScalerOptions;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.Configuration;

/** Reads a job's settings. Flink itself would ignore a key that it does not know. */
final class Settings {
  private Settings() {}

  /** Each setting is KEY=VALUE, without the prefix that all of the autoscaler's keys share. */
  static Configuration parse(List<String> settings) throws IllegalAccessException {
    Map<String, ConfigOption<?>> known = knownOptions();
    Configuration configuration = new Configuration();
    configuration.set(AutoScalerOptions.AUTOSCALER_ENABLED, true);
    for (String setting : settings) {
      String[] pair = setting.split("=", 2);
      ConfigOption<?> option = known.get(AutoScalerOptions.AUTOSCALER_CONF_PREFIX + pair[0]);
      if (option == null) {
        throw new IllegalArgumentException("the Flink autoscaler has no setting " + pair[0]);
      }
      setParsed(configuration, option, pair[1]);
    }
    return configuration;
  }

  /** Left as text, a value would be parsed in every cycle, and a bad one found late or never. */
  private static <T> void setParsed(
      Configuration configuration, ConfigOption<T> option, String text) {
    configuration.setString(option.key(), text);
    configuration.set(option, configuration.get(option));
  }

  private static Map<String, ConfigOption<?>> knownOptions() throws IllegalAccessException {
    Map<String, ConfigOption<?>> options = new HashMap<>();
    for (Field field : AutoScalerOptions.class.getFields()) {
      if (field.get(null) instanceof ConfigOption<?> option) {
        options.put(option.key(), option);
      }
    }
    return options;
  }
}
