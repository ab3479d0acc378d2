package weir.probe;

import java.io.IOException;
import java.util.Collections;
import java.util.List;

/** The sidecar's request to close spouts or an extra worker, to keep that closed, or to open it. */
final class DrainRequest {
  final long id;
  final long serial;
  final boolean open;
  final List<KeyTable> keyTables;

  DrainRequest(long id, long serial, boolean open) {
    this(id, serial, open, Collections.emptyList());
  }

  DrainRequest(long id, long serial, boolean open, List<KeyTable> keyTables) {
    this.id = id;
    this.serial = serial;
    this.open = open;
    this.keyTables = keyTables;
  }

  static DrainRequest of(Fields message) throws IOException {
    return new DrainRequest(
        message.number(Proto.DrainRequest.ID),
        message.number(Proto.DrainRequest.SERIAL),
        message.number(Proto.DrainRequest.OPEN) != 0,
        KeyTable.listIn(message, Proto.DrainRequest.KEY_TABLES));
  }
}
