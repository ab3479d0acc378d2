package weir.samples;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

class RotationTest {
  @Test
  void quarterTurnIsFoundWhereverThePointsLie() {
    double[][] found =
        Rotation.between(
            new double[][] {{0, 0, 0}, {1, 0, 0}, {0, 2, 0}, {0, 0, 3}},
            new double[][] {{5, 5, 5}, {5, 6, 5}, {3, 5, 5}, {5, 5, 8}});
    assertArrayEquals(new double[] {0, -1, 0}, found[0], 1e-9);
    assertArrayEquals(new double[] {1, 0, 0}, found[1], 1e-9);
    assertArrayEquals(new double[] {0, 0, 1}, found[2], 1e-9);
  }

  @Test
  void anyRotationIsRecovered() {
    SplittableRandom r = new SplittableRandom(1);
    for (int trial = 0; trial < 200; trial++) {
      double[][] turn =
          Rotation.ofQuaternion(
              r.nextDouble(-1, 1), r.nextDouble(-1, 1), r.nextDouble(-1, 1), r.nextDouble(-1, 1));
      double[][] from = new double[3 + trial % 9][];
      double[][] to = new double[from.length][3];
      for (int p = 0; p < from.length; p++) {
        from[p] = new double[] {r.nextDouble(), r.nextDouble(), r.nextDouble()};
        Rotation.turn(turn, from[p], to[p]);
      }
      double[][] found = Rotation.between(from, to);
      for (int row = 0; row < 3; row++) {
        assertArrayEquals(turn[row], found[row], 1e-6);
      }
    }
  }
}
