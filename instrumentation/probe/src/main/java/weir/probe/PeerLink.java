package weir.probe;

/** The engine's connections to one other worker. Only the thread of the peers uses it. */
public interface PeerLink {
  /** Tells whether a tuple that is sent now would arrive. If not, it starts to connect again. */
  boolean carriesTuples();

  /** Sends a status, or drops it if there is no connection. */
  void send(byte[] status);

  /** Lifts the backpressure that the worker last asked for, as it can no longer lift it itself. */
  void liftBackpressure();

  /** Ends the connection that carries statuses. */
  void close();
}
