package weir.storm;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.esotericsoftware.kryo.Kryo;
import com.esotericsoftware.kryo.Serializer;
import com.esotericsoftware.kryo.io.Input;
import com.esotericsoftware.kryo.io.Output;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.storm.Config;
import org.apache.storm.hooks.info.EmitInfo;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import weir.probe.Decoded;

@Timeout(60)
class SerializationTest {
  private FakeWorker worker;
  private CountingHook hook;

  static final class Plain {}

  static final class NeedsArgument {
    NeedsArgument(int ignored) {}
  }

  /** Runs the value in place of writing it. */
  public static final class Runner extends Serializer<Runnable> {
    @Override
    public void write(Kryo kryo, Output output, Runnable value) {
      value.run();
    }

    @Override
    public Runnable read(Kryo kryo, Input input, Class<? extends Runnable> type) {
      return null;
    }
  }

  record Action(Runnable work) implements Runnable {
    @Override
    public void run() {
      work.run();
    }
  }

  @BeforeEach
  void start(@TempDir Path folder) {
    worker = new FakeWorker(folder);
    Config.registerSerialization(worker.conf, Action.class, Runner.class);
  }

  @AfterEach
  void stop() {
    assertTrue(worker.probe.isOn());
    worker.probe.stop();
  }

  private void emit(String stream, Object value) {
    if (hook == null) {
      hook = worker.executor(FakeWorker.SPOUT).hook();
    }
    hook.emit(new EmitInfo(List.of(value), stream, FakeWorker.SPOUT, List.of(FakeWorker.BOLT)));
  }

  private String result(String stream) {
    return Decoded.serialization(worker.probe.meter).get("words/" + stream);
  }

  @Test
  void reportsEachStreamAndKeepsAFailure() {
    emit("mixed", "a");
    emit("mixed", new Plain());
    emit("mixed", "b");
    emit("text", "a");
    emit("__metrics", new Plain());
    hook.emit(new EmitInfo(List.of(new Plain()), "unread", FakeWorker.SPOUT, List.of()));
    assertEquals(
        Map.of(
            "words/text",
            "passed",
            "words/mixed",
            "Class is not registered: " + Plain.class.getName()),
        Decoded.serialization(worker.probe.meter));
  }

  @Test
  void usesTheTopologysRegistrationsAndReadsBack() {
    Config.registerSerialization(worker.conf, Plain.class);
    Config.registerSerialization(worker.conf, NeedsArgument.class);
    emit("unreadable", new NeedsArgument(1));
    emit("plain", new Plain());
    assertEquals("passed", result("plain"));
    assertTrue(result("unreadable").contains("missing no-arg constructor"), result("unreadable"));
  }

  @Test
  void usesTheFallbackOnJavaSerialization() {
    worker.conf.put(Config.TOPOLOGY_FALL_BACK_ON_JAVA_SERIALIZATION, true);
    emit("serializable", new java.util.UUID(1, 2));
    emit("plain", new Plain());
    assertEquals("passed", result("serializable"));
    assertTrue(result("plain").contains(Plain.class.getName()), result("plain"));
  }

  @Test
  void noErrorReachesTheWorker() {
    List<Object> cycle = new ArrayList<>();
    cycle.add(new ArrayList<>(List.of(cycle)));
    emit("cycle", cycle);
    emit(
        "throws",
        new Action(
            () -> {
              throw new AssertionError("refused\nat length");
            }));
    emit("text", "a");
    assertEquals("java.lang.StackOverflowError", result("cycle"));
    assertEquals("refused", result("throws"));
    assertEquals("passed", result("text"));
  }

  @Test
  void aHugeTupleProvesNothing() {
    emit("default", new byte[2 << 20]);
    assertEquals("untried", result("default"));
    emit("default", new byte[1 << 19]);
    assertEquals("passed", result("default"));
  }

  @Test
  void aSecondThreadNeitherWaitsNorSharesKryo() {
    emit("slow", new Action(() -> CompletableFuture.runAsync(() -> emit("other", "a")).join()));
    assertEquals("passed", result("slow"));
    assertEquals("untried", result("other"));
    emit("other", "a");
    assertEquals("passed", result("other"));
  }
}
