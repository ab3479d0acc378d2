package weir.probe;

/** The sidecar's request to close spouts or an extra worker, to keep that closed, or to open it. */
final class DrainRequest {
  final long id;
  final long serial;
  final boolean open;

  DrainRequest(long id, long serial, boolean open) {
    this.id = id;
    this.serial = serial;
    this.open = open;
  }

  static DrainRequest of(Fields message) {
    return new DrainRequest(
        message.number(Proto.DrainRequest.ID),
        message.number(Proto.DrainRequest.SERIAL),
        message.number(Proto.DrainRequest.OPEN) != 0);
  }
}
