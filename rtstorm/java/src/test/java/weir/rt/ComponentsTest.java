package weir.rt;

import static java.time.Duration.ofHours;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofNanos;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.utils.Utils;
import org.junit.jupiter.api.Test;

class ComponentsTest {
  private static final class Spout extends RealtimeSpout {
    private static final long serialVersionUID = 1;

    final ArrayList<Long> releases = new ArrayList<>();
    boolean hasInput = true;

    Spout(Timing timing) {
      super(timing);
    }

    @Override
    public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector out) {}

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {}

    @Override
    protected boolean onRelease() {
      releases.add(releaseNanos());
      return hasInput;
    }
  }

  private static final class Bolt extends RealtimeBolt {
    private static final long serialVersionUID = 1;

    final ArrayList<Violation.Kind> heard = new ArrayList<>();
    int tuples;

    Bolt(Timing timing) {
      super(timing);
    }

    @Override
    public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector out) {}

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {}

    @Override
    protected void onTuple(Tuple input) {
      tuples++;
    }

    @Override
    protected void onViolation(Violation violation) {
      heard.add(violation.kind());
    }

    @Override
    protected Map<String, Object> otherConfiguration() {
      return Map.of("own", 1);
    }
  }

  private static Tuple from(String component) {
    return (Tuple)
        Proxy.newProxyInstance(
            Tuple.class.getClassLoader(), new Class<?>[] {Tuple.class}, (p, m, a) -> component);
  }

  @Test
  void aSpoutIsReleasedOnItsGrid() {
    Spout spout =
        Utils.javaDeserialize(
            Utils.javaSerialize(new Spout(Timing.periodic(ofMillis(3)).deadline(ofHours(1)))),
            Spout.class);
    while (spout.releases.size() < 20) {
      spout.nextTuple();
    }
    for (int n = 0; n < 20; n++) {
      assertEquals(n * 3_000_000L, spout.releases.get(n) - spout.releases.get(0));
    }
    assertTrue(System.nanoTime() - spout.releases.get(19) >= 0);
  }

  @Test
  void aSporadicSpoutIsAskedUntilItHasInput() {
    Spout spout = new Spout(Timing.sporadic(ofHours(1)));
    for (int n = 0; n < 10; n++) {
      spout.hasInput = n >= 3;
      spout.nextTuple();
    }
    assertEquals(4, spout.releases.size());
  }

  @Test
  void aBoltKeepsItsGapAndHearsOfEachViolation() {
    Bolt bolt = new Bolt(Timing.sporadic(ofMillis(20)).cost(ofNanos(1)).deadline(ofNanos(1)));
    long began = System.nanoTime();
    while (!bolt.heard.contains(Violation.Kind.EARLY_ARRIVAL) || bolt.tuples < 5) {
      bolt.execute(from("source"));
    }
    assertTrue(System.nanoTime() - began >= (bolt.tuples - 1) * 20_000_000L);
    assertEquals(Set.of(Violation.Kind.values()), Set.copyOf(bolt.heard));
  }

  @Test
  void ticksAreNotHeld() {
    Bolt bolt = new Bolt(Timing.sporadic(ofHours(1)));
    bolt.execute(from("source"));
    bolt.execute(from("__system"));
    assertEquals(2, bolt.tuples);
    assertEquals(List.of(), bolt.heard);
  }

  @Test
  void theTimingIsInTheComponentsSettings() {
    Timing timing = Timing.onArrival().cost(ofMillis(2)).priority(7).label("zone", "a");
    assertEquals(
        Map.of(
            "own",
            1,
            "weir.rt.release",
            "sporadic",
            "weir.rt.cost",
            "2000000ns",
            "weir.rt.priority",
            7,
            "weir.rt.label",
            "zone=a"),
        new Bolt(timing).getComponentConfiguration());
  }

  @Test
  void whatCouldNotBeKeptIsRefusedAtOnce() {
    for (Supplier<?> wrong :
        List.<Supplier<?>>of(
            () -> Timing.periodic(ofMillis(0)),
            () -> Timing.onArrival().priority(100),
            () -> Timing.aperiodic(ofMillis(2), ofMillis(1)),
            () -> new Bolt(Timing.aperiodic().deadline(ofMillis(1))),
            () -> new Bolt(Timing.aperiodic(ofMillis(1), ofMillis(2))),
            () -> new Spout(Timing.onArrival()))) {
      assertThrows(IllegalArgumentException.class, wrong::get);
    }
  }
}
