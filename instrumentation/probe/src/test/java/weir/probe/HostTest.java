package weir.probe;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;

class HostTest {
  @Test
  void theThreadIdIsTheKernelsForTheCallingThread() throws Exception {
    FutureTask<String> kernelName =
        new FutureTask<>(
            () -> Files.readString(Path.of("/proc", "self/task/" + Host.kernelThreadId(), "comm")));
    new Thread(kernelName, "some-executor").start();
    assertEquals("some-executor", kernelName.get().trim());
  }

  @Test
  void theRunDelayIsKnownOnlyForAThreadThatExists() {
    assertTrue(Host.runDelay(Host.kernelThreadId()) >= 0);
    assertEquals(-1, Host.runDelay(-1));
  }

  @Test
  void theProcessIsThisOneAndItsCpuCoversItsThreads() {
    assertEquals(ProcessHandle.current().pid(), Host.pid());
    long thread = Host.threadCpu(Thread.currentThread());
    assertTrue(thread > 0 && Host.currentThreadCpu() >= thread && Host.processCpu() > 0);
  }
}
