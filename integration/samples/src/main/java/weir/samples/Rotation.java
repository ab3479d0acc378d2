package weir.samples;

/** The rotation that best lays one set of points over another, as Kabsch posed the problem. */
final class Rotation {
  private static final int SWEEPS = 8;

  private Rotation() {}

  /**
   * Returns the matrix that turns the first points, about their centre, nearest to the second. It
   * goes by Horn's quaternion, which has no reflection to correct.
   */
  static double[][] between(double[][] from, double[][] to) {
    double[][] s = covariance(from, to);
    double[] q =
        leadingVector(
            new double[][] {
              {
                s[0][0] + s[1][1] + s[2][2], s[1][2] - s[2][1], s[2][0] - s[0][2], s[0][1] - s[1][0]
              },
              {
                s[1][2] - s[2][1], s[0][0] - s[1][1] - s[2][2], s[0][1] + s[1][0], s[2][0] + s[0][2]
              },
              {
                s[2][0] - s[0][2], s[0][1] + s[1][0], s[1][1] - s[0][0] - s[2][2], s[1][2] + s[2][1]
              },
              {s[0][1] - s[1][0], s[2][0] + s[0][2], s[1][2] + s[2][1], s[2][2] - s[0][0] - s[1][1]}
            });
    return ofQuaternion(q[0], q[1], q[2], q[3]);
  }

  /** The quaternion need not have a length of 1. */
  static double[][] ofQuaternion(double w, double x, double y, double z) {
    double k = 2 / (w * w + x * x + y * y + z * z);
    return new double[][] {
      {1 - k * (y * y + z * z), k * (x * y - w * z), k * (x * z + w * y)},
      {k * (x * y + w * z), 1 - k * (x * x + z * z), k * (y * z - w * x)},
      {k * (x * z - w * y), k * (y * z + w * x), 1 - k * (x * x + y * y)}
    };
  }

  static void turn(double[][] matrix, double[] point, double[] into) {
    for (int i = 0; i < 3; i++) {
      into[i] = matrix[i][0] * point[0] + matrix[i][1] * point[1] + matrix[i][2] * point[2];
    }
  }

  private static double[][] covariance(double[][] from, double[][] to) {
    double[][] sums = new double[3][3];
    for (int i = 0; i < 3; i++) {
      for (int j = 0; j < 3; j++) {
        double ofFrom = 0;
        double ofTo = 0;
        for (int p = 0; p < from.length; p++) {
          sums[i][j] += from[p][i] * to[p][j];
          ofFrom += from[p][i];
          ofTo += to[p][j];
        }
        sums[i][j] -= ofFrom * ofTo / from.length;
      }
    }
    return sums;
  }

  /** The eigenvector of a symmetric matrix's greatest eigenvalue, by Jacobi's method. */
  private static double[] leadingVector(double[][] a) {
    double[][] vectors = {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}};
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
      for (int p = 0; p < 4; p++) {
        for (int q = p + 1; q < 4; q++) {
          double angle = Math.atan2(2 * a[p][q], a[p][p] - a[q][q]) / 2;
          double cos = Math.cos(angle);
          double sin = Math.sin(angle);
          mix(a[p], a[q], cos, sin);
          mix(vectors[p], vectors[q], cos, sin);
          for (double[] row : a) {
            double first = row[p];
            row[p] = cos * first + sin * row[q];
            row[q] = cos * row[q] - sin * first;
          }
        }
      }
    }
    int best = 0;
    for (int i = 1; i < 4; i++) {
      best = a[i][i] > a[best][best] ? i : best;
    }
    return vectors[best];
  }

  private static void mix(double[] first, double[] second, double cos, double sin) {
    for (int i = 0; i < first.length; i++) {
      double was = first[i];
      first[i] = cos * was + sin * second[i];
      second[i] = cos * second[i] - sin * was;
    }
  }
}
