package weir.samples;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PartitionTest {
  @Test
  void partitionsShareTheQueueWithoutOverlap() {
    int[] taken = new int[10];
    long backlog = 0;
    for (int index = 0; index < 3; index++) {
      Partition p = new Partition(index, 3, 0);
      backlog += p.backlog(taken.length);
      for (long o = p.take(taken.length); o != Partition.NONE; o = p.take(taken.length)) {
        taken[(int) p.sequence(o)]++;
      }
      assertEquals(0, p.backlog(taken.length));
    }
    assertEquals(taken.length, backlog);
    for (int times : taken) {
      assertEquals(1, times);
    }
  }

  @Test
  void aFailedTupleIsBacklogAndComesFirst() {
    Partition p = new Partition(0, 1, 0);
    long first = p.take(5);
    p.ack(p.take(5));
    p.fail(first);
    assertEquals(4, p.backlog(5));
    assertEquals(0, p.committed());
    assertEquals(1, p.completed());

    assertEquals(first, p.take(5));
    p.ack(first);
    assertEquals(2, p.committed());
  }

  @Test
  void commitsOutOfOrderAcksOverALongRun() {
    Partition p = new Partition(0, 1, 7);
    for (int i = 0; i < 100_000; i++) {
      long a = p.take(Long.MAX_VALUE);
      long b = p.take(Long.MAX_VALUE);
      long c = p.take(Long.MAX_VALUE);
      p.ack(c);
      p.ack(a);
      assertEquals(b, p.committed());
      p.ack(b);
      assertEquals(c + 1, p.committed());
    }
  }

  @Test
  void aRestartResumesAtTheFirstGap(@TempDir Path dir) throws Exception {
    PositionFile file = new PositionFile(dir, 1, 2);
    Partition p = file.partition();
    p.ack(p.take(100));
    long lost = p.take(100);
    p.ack(p.take(100));
    file.save();

    assertEquals(lost, new PositionFile(dir, 1, 2).partition().take(100));
    assertThrows(IllegalStateException.class, () -> new PositionFile(dir, 1, 3));
  }
}
