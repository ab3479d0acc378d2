package weir.probe;

import java.io.IOException;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** What one worker tells another, ten times a second. report.proto describes the fields. */
final class PeerStatus {
  long topology;
  int firstTask;
  long process;
  long epoch;
  boolean open;
  double ease;
  Map<Integer, Double> waits = new HashMap<>();
  Map<Integer, Double> emits = new HashMap<>();

  long heardProcess;
  long heardEpoch;
  boolean sends;
  long sent;
  List<KeyTable> keyTables = Collections.emptyList();

  /** Fractions travel as thousandths. */
  private static final double UNIT = 1000;

  static PeerStatus decode(byte[] bytes) throws IOException {
    Fields fields = Fields.of(bytes);
    PeerStatus status = new PeerStatus();
    status.topology = fields.number(Proto.PeerStatus.TOPOLOGY);
    status.firstTask = (int) fields.number(Proto.PeerStatus.FIRST_TASK);
    status.process = fields.number(Proto.PeerStatus.PROCESS);
    status.epoch = fields.number(Proto.PeerStatus.EPOCH);
    status.open = fields.number(Proto.PeerStatus.OPEN) != 0;
    status.ease = fields.number(Proto.PeerStatus.EASE) / UNIT;
    status.waits = decodeLoads(fields, Proto.PeerStatus.WAITS);
    status.emits = decodeLoads(fields, Proto.PeerStatus.EMITS);
    status.heardProcess = fields.number(Proto.PeerStatus.HEARD_PROCESS);
    status.heardEpoch = fields.number(Proto.PeerStatus.HEARD_EPOCH);
    status.sends = fields.number(Proto.PeerStatus.SENDS) != 0;
    status.sent = fields.number(Proto.PeerStatus.SENT);
    status.keyTables = KeyTable.listIn(fields, Proto.PeerStatus.KEY_TABLES);
    return status;
  }

  byte[] encode() {
    Message message =
        new Message()
            .number(Proto.PeerStatus.TOPOLOGY, topology)
            .number(Proto.PeerStatus.FIRST_TASK, firstTask)
            .number(Proto.PeerStatus.PROCESS, process)
            .number(Proto.PeerStatus.EPOCH, epoch)
            .number(Proto.PeerStatus.OPEN, open ? 1 : 0)
            .number(Proto.PeerStatus.EASE, Math.round(ease * UNIT))
            .number(Proto.PeerStatus.HEARD_PROCESS, heardProcess)
            .number(Proto.PeerStatus.HEARD_EPOCH, heardEpoch)
            .number(Proto.PeerStatus.SENDS, sends ? 1 : 0)
            .number(Proto.PeerStatus.SENT, sent);
    encodeLoads(message, Proto.PeerStatus.WAITS, waits);
    encodeLoads(message, Proto.PeerStatus.EMITS, emits);
    keyTables.forEach(table -> message.child(Proto.PeerStatus.KEY_TABLES, table.encode()));
    return message.bytes();
  }

  private static Map<Integer, Double> decodeLoads(Fields status, int field) throws IOException {
    Map<Integer, Double> loads = new HashMap<>();
    for (Fields load : status.children(field)) {
      loads.put((int) load.number(Proto.Load.TASK), load.number(Proto.Load.VALUE) / UNIT);
    }
    return loads;
  }

  private static void encodeLoads(Message status, int field, Map<Integer, Double> loads) {
    loads.forEach(
        (task, value) -> {
          if (value > 0) {
            Message load = new Message().number(Proto.Load.TASK, task);
            status.child(field, load.number(Proto.Load.VALUE, Math.round(value * UNIT)));
          }
        });
  }
}
