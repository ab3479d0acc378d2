package weir.probe;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** Which task has each key group of a keyed stage. report.proto describes the fields. */
final class KeyTable {
  final int firstTask;
  final long version;
  final long lostWorkers;

  /** The task of each group. It is empty in a status for a peer that has this version. */
  final int[] owners;

  KeyTable(int firstTask, long version, long lostWorkers, int[] owners) {
    this.firstTask = firstTask;
    this.version = version;
    this.lostWorkers = lostWorkers;
    this.owners = owners;
  }

  static List<KeyTable> listIn(Fields message, int field) throws IOException {
    List<KeyTable> tables = new ArrayList<>();
    for (Fields table : message.children(field)) {
      tables.add(
          new KeyTable(
              (int) table.number(Proto.KeyTable.FIRST_TASK),
              table.number(Proto.KeyTable.VERSION),
              table.number(Proto.KeyTable.LOST_WORKERS),
              table.numbers(Proto.KeyTable.OWNERS).stream().mapToInt(Long::intValue).toArray()));
    }
    return tables;
  }

  KeyTable withoutOwners() {
    return new KeyTable(firstTask, version, lostWorkers, new int[0]);
  }

  Message encode() {
    return new Message()
        .number(Proto.KeyTable.FIRST_TASK, firstTask)
        .number(Proto.KeyTable.VERSION, version)
        .number(Proto.KeyTable.LOST_WORKERS, lostWorkers)
        .packed(Proto.KeyTable.OWNERS, owners.length, group -> owners[group]);
  }
}
