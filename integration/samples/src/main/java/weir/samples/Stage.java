package weir.samples;

import java.io.Serializable;
import java.util.Arrays;
import java.util.Locale;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.tuple.Fields;

/** One bolt of a {@link Pipeline}. The last one emits nothing. */
final class Stage implements Serializable {
  private static final long serialVersionUID = 1L;

  enum Kind {
    WAIT,
    CPU,
    NOOP,
    ASYNC,
    WINDOW,
    STATE,
    SHELL,
    BATCH,
    TIMER;

    @Override
    public String toString() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  private final String name;
  private final Kind kind;
  private final long costNanos;
  private final Size size;
  private final boolean last;

  Stage(String name, Kind kind, long costNanos, Size size, boolean last) {
    this.name = name;
    this.kind = kind;
    this.costNanos = costNanos;
    this.size = size;
    this.last = last;
  }

  String name() {
    return name;
  }

  Kind kind() {
    return kind;
  }

  long costNanos() {
    return costNanos;
  }

  Size size() {
    return size;
  }

  boolean last() {
    return last;
  }

  static Stage parse(String text, boolean last) {
    String what = "--stage " + text;
    String[] parts = text.split(":", -1);
    if (parts.length < 3 || parts.length > 5 || !parts[0].matches("[A-Za-z][\\w-]*")) {
      throw new IllegalArgumentException(what + ": expected NAME:KIND:COST[:EXECUTORS[:TASKS]]");
    }
    Kind kind = parseKind(what, parts[1]);
    long cost = Flags.parseNanos(what, parts[2]);
    if (kind == Kind.NOOP && cost != 0) {
      throw new IllegalArgumentException(what + ": a noop costs 0");
    }
    if (kind == Kind.WINDOW && cost < 1_000_000) {
      throw new IllegalArgumentException(what + ": a window's cost is its length, at least 1ms");
    }
    int executors = parts.length > 3 ? Flags.parseCount(what, parts[3], 1) : 1;
    Integer tasks = parts.length > 4 ? Integer.valueOf(Flags.parseCount(what, parts[4], 1)) : null;
    return new Stage(parts[0], kind, cost, Size.of(parts[0], executors, tasks), last);
  }

  private static Kind parseKind(String what, String text) {
    for (Kind kind : Kind.values()) {
      if (kind.toString().equals(text)) {
        return kind;
      }
    }
    throw new IllegalArgumentException(what + ": the kinds are " + Arrays.toString(Kind.values()));
  }

  void declare(OutputFieldsDeclarer declarer) {
    if (!last) {
      declarer.declare(new Fields("n"));
    }
  }
}
