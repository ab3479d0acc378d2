package weir.probe;

/** The field numbers of report.proto that the probe reads or writes, under the names there. */
final class Proto {
  private Proto() {}

  static final class Report {
    static final int TOPOLOGY = 1;
    static final int PORT = 2;
    static final int PID = 3;
    static final int CLOCK = 4;
    static final int CORES = 5;
    static final int CPU = 6;
    static final int DESERIALIZING = 7;
    static final int EXECUTORS = 8;
    static final int MAY_EXIT = 9;
    static final int HELPER_THREADS = 10;
    static final int REVISION = 14;
    static final int HEAP = 15;
    static final int CHECKS_SERIALIZATION = 16;
    static final int SERIALIZATION = 17;
    static final int CPU_LIMIT = 18;
    static final int MAY_DRAIN = 19;
    static final int DRAIN = 20;
    static final int HAS_SPARES = 21;
    static final int EXTRA_WORKERS = 22;
    static final int MAY_RETIRE = 23;
    static final int RETIREMENT = 24;
    static final int BARRIER = 25;
    static final int KEYS = 26;

    private Report() {}
  }

  static final class Drain {
    static final int ID = 1;
    static final int QUIET_FOR = 2;
    static final int IDLE_FOR = 3;

    private Drain() {}
  }

  static final class Keys {
    static final int WORKER = 1;
    static final int REACHABLE = 2;
    static final int STAGES = 3;

    private Keys() {}
  }

  static final class KeyedStage {
    static final int COMPONENT = 1;
    static final int LAST_TASK = 2;
    static final int TABLE = 3;
    static final int TUPLES = 4;

    private KeyedStage() {}
  }

  static final class KeyTable {
    static final int FIRST_TASK = 1;
    static final int VERSION = 2;
    static final int OWNERS = 3;
    static final int LOST_WORKERS = 4;

    private KeyTable() {}
  }

  static final class CpuLimit {
    static final int CORES = 1;
    static final int ID = 2;
    static final int THROTTLED = 3;
    static final int THROTTLED_PERIODS = 4;

    private CpuLimit() {}
  }

  static final class Heap {
    static final int LIVE = 1;
    static final int LIMIT = 2;
    static final int PAUSED = 3;

    private Heap() {}
  }

  static final class Serialization {
    static final int COMPONENT = 1;
    static final int STREAM = 2;
    static final int PASSED = 3;
    static final int FAILURE = 4;

    private Serialization() {}
  }

  static final class Command {
    static final int EXIT = 1;
    static final int STEERING = 4;
    static final int DRAIN = 5;
    static final int RETIRE = 6;
    static final int BARRIER = 7;

    private Command() {}
  }

  static final class DrainRequest {
    static final int ID = 1;
    static final int SERIAL = 2;
    static final int OPEN = 3;
    static final int KEY_TABLES = 4;

    private DrainRequest() {}
  }

  static final class Steering {
    static final int SERIAL = 1;
    static final int PROFILE = 2;
    static final int GRANTS = 3;
    static final int LANES = 4;
    static final int INTAKES = 5;

    private Steering() {}
  }

  static final class Lanes {
    static final int FIRST_TASK = 1;
    static final int LAST_TASK = 2;
    static final int ACTIVE = 3;
    static final int WIDTH = 4;

    private Lanes() {}
  }

  static final class PeerStatus {
    static final int TOPOLOGY = 1;
    static final int FIRST_TASK = 2;
    static final int PROCESS = 3;
    static final int EPOCH = 4;
    static final int OPEN = 5;
    static final int EASE = 6;
    static final int WAITS = 7;
    static final int EMITS = 8;
    static final int HEARD_PROCESS = 9;
    static final int HEARD_EPOCH = 10;
    static final int SENDS = 11;
    static final int SENT = 12;
    static final int KEY_TABLES = 13;

    private PeerStatus() {}
  }

  static final class Load {
    static final int TASK = 1;
    static final int VALUE = 2;

    private Load() {}
  }

  static final class Intake {
    static final int FIRST_TASK = 1;
    static final int RATE = 2;
    static final int IN_FLIGHT = 3;

    private Intake() {}
  }

  static final class Grant {
    static final int FIRST_TASK = 1;
    static final int SHARE = 2;
    static final int TERMS = 3;

    private Grant() {}
  }

  static final class Terms {
    static final int PERIODIC = 1;
    static final int PERIOD = 2;
    static final int JITTER = 3;
    static final int COST = 4;
    static final int DEADLINE = 5;

    private Terms() {}
  }

  static final class Executor {
    static final int FIRST_TASK = 1;
    static final int LAST_TASK = 2;
    static final int RUNNING = 3;
    static final int WAITS = 4;
    static final int CPU = 5;
    static final int TUPLES_IN = 6;
    static final int TUPLES_OUT = 7;
    static final int TASK_IN = 8;
    static final int ACKED = 9;
    static final int FAILED = 10;
    static final int FOREIGN_EMITS = 11;
    static final int QUEUE = 12;
    static final int THREAD_ID = 13;
    static final int BACKLOG = 14;
    static final int LATENCIES = 15;
    static final int LATENCY_COUNTS = 16;
    static final int POSITIONS = 17;
    static final int REALTIME = 18;
    static final int PARKED = 19;
    static final int INTAKE = 20;
    static final int SERVICE = 21;
    static final int ARRIVALS = 22;
    static final int RUN_DELAY = 23;
    static final int SINCE_TICK = 24;

    private Executor() {}
  }

  static final class Spread {
    static final int COUNT = 1;
    static final int SUM = 2;
    static final int SQUARES = 3;

    private Spread() {}
  }

  static final class Realtime {
    static final int WOKEN = 1;
    static final int GRANTED = 2;
    static final int RELEASES = 3;
    static final int OVERRUNS = 4;
    static final int EARLY = 5;
    static final int MISSES = 6;
    static final int PROFILING = 7;
    static final int COSTS = 8;
    static final int COST_COUNTS = 9;

    private Realtime() {}
  }

  static final class Position {
    static final int TOPIC = 1;
    static final int PARTITION = 2;
    static final int NEXT = 3;

    private Position() {}
  }

  static final class Waits {
    static final int IDLE = 1;
    static final int BACKPRESSURE = 2;
    static final int PENDING_LIMIT = 3;
    static final int CPU = 4;
    static final int PROMPT = 5;

    private Waits() {}
  }

  static final class Count {
    static final int COMPONENT = 1;
    static final int STREAM = 2;
    static final int TUPLES = 3;

    private Count() {}
  }
}
