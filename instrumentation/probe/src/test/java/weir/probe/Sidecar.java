package weir.probe;

/** Does what the sidecar would, for the tests of other packages. */
public final class Sidecar {
  private Sidecar() {}

  public static void requestDrain(Drain drain, long now) {
    drain.update(new DrainRequest(1, 1, false), now);
  }
}
