package weir.samples;

import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A command line of {@code --name value} pairs and switches. Faults name the flag. */
final class Flags {
  private static final Pattern DURATION = Pattern.compile("(\\d{1,9}(?:\\.\\d+)?)(us|ms|s)");
  private static final List<String> UNITS = Arrays.asList("ns", "us", "ms", "s");

  /** Each occurrence's value, which is null if the flag had none. */
  private final Map<String, List<String>> given = new LinkedHashMap<>();

  private final Set<String> known = new TreeSet<>();

  Flags(String... args) {
    for (int i = 0; i < args.length; i++) {
      String name = args[i];
      if (!name.startsWith("--")) {
        throw new IllegalArgumentException("expected a flag, not '" + name + "'");
      }
      boolean hasValue = i + 1 < args.length && !args[i + 1].startsWith("--");
      given.computeIfAbsent(name, k -> new ArrayList<>()).add(hasValue ? args[++i] : null);
    }
  }

  boolean isSet(String name) {
    List<String> values = occurrences(name);
    if (values.stream().anyMatch(value -> value != null)) {
      throw new IllegalArgumentException(name + " takes no value");
    }
    return !values.isEmpty();
  }

  List<String> all(String name) {
    List<String> values = occurrences(name);
    if (values.stream().anyMatch(value -> value == null)) {
      throw new IllegalArgumentException(name + " needs a value");
    }
    return values;
  }

  /** The last value given, so that a caller can override earlier flags. */
  Optional<String> text(String name) {
    return all(name).stream().reduce((earlier, later) -> later);
  }

  Optional<Integer> count(String name, int min) {
    return text(name).map(text -> parseCount(name, text, min));
  }

  Optional<Long> nanos(String name) {
    return text(name).map(text -> parseNanos(name, text));
  }

  Optional<Double> number(String name) {
    return text(name).map(text -> parseNumber(name, text));
  }

  /** Call once every flag has been asked for. */
  void rejectUnknown() {
    for (String name : given.keySet()) {
      if (!known.contains(name)) {
        throw new IllegalArgumentException(
            "unknown flag " + name + "; the flags are " + String.join(" ", known));
      }
    }
  }

  private List<String> occurrences(String name) {
    known.add(name);
    return given.getOrDefault(name, Collections.emptyList());
  }

  static int parseCount(String what, String text, int min) {
    if (!text.matches("\\d{1,9}") || Integer.parseInt(text) < min) {
      throw expected(what, "a whole number of at least " + min, text);
    }
    return Integer.parseInt(text);
  }

  static long parseNanos(String what, String text) {
    if (text.equals("0")) {
      return 0;
    }
    Matcher m = DURATION.matcher(text);
    if (!m.matches()) {
      throw expected(what, "a duration such as 20us, 0.5ms or 1s", text);
    }
    return new BigDecimal(m.group(1)).movePointRight(3 * UNITS.indexOf(m.group(2))).longValue();
  }

  private static double parseNumber(String what, String text) {
    if (!text.matches("\\d{1,12}(\\.\\d+)?")) {
      throw expected(what, "a number of at least 0", text);
    }
    return Double.parseDouble(text);
  }

  private static IllegalArgumentException expected(String what, String kind, String text) {
    return new IllegalArgumentException(what + ": expected " + kind + ", not '" + text + "'");
  }
}
