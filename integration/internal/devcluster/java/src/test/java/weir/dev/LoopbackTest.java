package weir.dev;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.net.InetSocketAddress;
import org.junit.jupiter.api.Test;

class LoopbackTest {
  @Test
  void acceptsAnyLoopbackAddress() throws Exception {
    InetSocketAddress address = Loopback.of("127.0.0.3", 6700);
    assertEquals("127.0.0.3", address.getAddress().getHostAddress());
    assertEquals(6700, address.getPort());
  }

  @Test
  void refusesTheWildcard() {
    Exception e = assertThrows(IllegalStateException.class, () -> Loopback.of("0.0.0.0", 6700));
    assertTrue(e.getMessage().contains("storm.local.hostname is 0.0.0.0"), e.getMessage());
  }
}
