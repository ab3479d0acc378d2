package weir.probe;

import java.util.Map;
import java.util.NavigableMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.LongSupplier;

/** The totals of one executor. Methods are for the executor's thread unless they say otherwise. */
public final class ExecutorMeter {
  /** Reading a thread's CPU time is a system call, so only one wait in this many is measured. */
  private static final int CPU_SAMPLE = 64;

  private static final ThreadLocal<ExecutorMeter> CURRENT = new ThreadLocal<>();

  private final NavigableMap<Integer, Counter> tasks = new ConcurrentSkipListMap<>();
  private final Map<String, StreamCounts> in = new ConcurrentHashMap<>();
  private final StreamCounts out = new StreamCounts();
  private final Counter roots = new Counter();
  private final Counter acked = new Counter();
  private final Counter failed = new Counter();
  private final WaitClock waits = new WaitClock();
  private final IntervalSample service = new IntervalSample();

  private volatile Owner owner;
  private volatile boolean seesAllWaits;
  private volatile Long tickedAt;
  private volatile LatencyTimer latency;
  private volatile LongSupplier queue = () -> -1;
  private volatile LongSupplier backlog = () -> -1;
  private volatile Positions positions = sink -> {};

  private final ExecutorControls controls = new ExecutorControls(this);
  private final Progress progress = new Progress();

  /** Returns the meter of the calling thread, or null if it is not an executor's. */
  public static ExecutorMeter current() {
    return CURRENT.get();
  }

  /** Adds a task while the worker starts, and returns the counter of its input. */
  public Counter addTask(int task) {
    return tasks.computeIfAbsent(task, id -> new Counter());
  }

  /** Declares, while the worker starts, that every kind of wait will be reported. */
  public void seesAllWaits() {
    seesAllWaits = true;
  }

  /** Makes this a spout's meter while the worker starts, and returns its timer. */
  public LatencyTimer timeTuples(long giveUpNanos) {
    if (latency == null) {
      latency = new LatencyTimer(giveUpNanos);
    }
    return latency;
  }

  /** Sets where queue length and backlog are read; a negative reading means unknown. */
  public void readGauges(LongSupplier queueLength, LongSupplier sourceBacklog) {
    queue = queueLength;
    backlog = sourceBacklog;
  }

  /** Sets where a spout's positions in Kafka are read. */
  public void readPositions(Positions source) {
    positions = source;
  }

  /** Tells whether the executor's thread has started. Any thread may ask. */
  public boolean isRunning() {
    return owner != null;
  }

  /** Returns what the sidecar has imposed on the executor. Any thread may ask. */
  public ExecutorControls controls() {
    return controls;
  }

  /** It is false for an executor with a wait strategy that the probe does not wrap. */
  boolean canBeWoken() {
    return seesAllWaits;
  }

  boolean isSpout() {
    return latency != null;
  }

  int firstTask() {
    return tasks.firstKey();
  }

  /** A watch is for one thread, as it compares with its last answer. */
  IdleWatch newIdleWatch() {
    return new IdleWatch(in.values(), waits, () -> seesAllWaits, () -> queue.getAsLong());
  }

  long totalExecuted() {
    return tasks.values().stream().mapToLong(Counter::total).sum();
  }

  long totalEmitted() {
    return out.total(stream -> !stream.startsWith("__metrics"));
  }

  /** It is negative if unknown. */
  long queueLength() {
    return queue.getAsLong();
  }

  long kernelId() {
    Owner known = owner;
    return known == null ? -1 : known.kernelId;
  }

  /** Takes the calling thread as the executor's, and starts its clock, unless that is done. */
  public void claim() {
    if (owner == null) {
      owner = new Owner();
      CURRENT.set(this);
    }
  }

  /** Counts a tuple that a bolt executed. */
  public void executed(Counter task, String component, String stream) {
    StreamCounts streams = in.get(component);
    if (streams == null) {
      streams = in.computeIfAbsent(component, name -> new StreamCounts());
    }
    streams.of(stream).add(true);
    task.add(true);
    service.event();
    progress.work++;
  }

  /** Notes work that is not input, such as a tick. */
  public void worked() {
    service.restart();
    progress.work++;
  }

  /** Notes that a bolt has finished a tick. */
  public void ticked() {
    tickedAt = System.nanoTime();
  }

  /** Counts an emit, from any thread. */
  public void emitted(String stream) {
    out.of(stream).add(noteWork());
  }

  /** Counts a spout's tuple that is now in flight, from any thread. */
  public void rootEmitted(Long root) {
    boolean own = noteWork();
    roots.add(own);
    RealtimeState timed = controls.realtimeStateIfAny();
    ReleaseSchedule schedule = own && timed != null ? timed.current() : null;
    if (schedule != null && schedule.contract().deadline > 0) {
      latency.start(root, schedule);
    } else {
      latency.start(root);
    }
  }

  /** Counts a spout's tuple that is now in flight, and that the engine times itself. */
  public void rootEmitted() {
    roots.add(noteWork());
  }

  /** Counts the ack of such a tuple. It was not timed if that took no time. */
  public void acked(long nanos) {
    acked.add(noteWork());
    if (nanos > 0) {
      latency.record(nanos);
    }
  }

  /** Counts a spout's ack, from any thread. */
  public void acked() {
    boolean own = noteWork();
    acked.add(own);
    if (own) {
      latency.ackHeard();
    }
  }

  /** Counts a spout's failed tuple. */
  public void failed() {
    failed.add(noteWork());
  }

  /** Returns the number of a spout's tuples that await their ack. */
  public long inFlight() {
    return roots.total() - acked.total() - failed.total();
  }

  /** Opens a wait. The thread must have been claimed. */
  public void beginWait(Wait wait) {
    waits.begin(wait, owner.running(), progress.work);
    boolean sampled = ThreadLocalRandom.current().nextInt(CPU_SAMPLE) == 0;
    progress.cpuAtWait = sampled ? Host.currentThreadCpu() : -1;
  }

  /** Closes the wait that is open. */
  public void endWait(Wait wait) {
    if (progress.cpuAtWait >= 0) {
      waits.addCpu(Math.max(0, Host.currentThreadCpu() - progress.cpuAtWait) * CPU_SAMPLE);
    }
    waits.end(wait, owner.running(), progress.work);
    service.restart();
  }

  /**
   * Closes the wait that is open as of some time ago, for work that shows itself only at its end.
   */
  public void endWait(Wait wait, long nanosAgo) {
    waits.end(wait, owner.running() - nanosAgo, progress.work);
  }

  /** Counts the wait that was just closed as another kind. */
  public void recountWait(Wait from, Wait to) {
    waits.recount(from, to);
  }

  /** Returns a number that grows whenever the executor's thread does some work. */
  public long progress() {
    return progress.work;
  }

  private boolean noteWork() {
    Owner known = owner;
    if (known == null || known.thread != Thread.currentThread()) {
      return false;
    }
    progress.work++;
    return true;
  }

  void prune() {
    if (latency != null) {
      latency.prune(roots.total());
    }
  }

  Message report() {
    Message executor =
        new Message()
            .number(Proto.Executor.FIRST_TASK, tasks.firstKey())
            .number(Proto.Executor.LAST_TASK, tasks.lastKey());
    Owner known = owner;
    if (known == null) {
      return executor;
    }
    // The backlog may be slow to come, and must be read together with the counts.
    executor.ifKnown(Proto.Executor.BACKLOG, backlog.getAsLong());
    positions.list(
        (topic, partition, next) ->
            executor.child(
                Proto.Executor.POSITIONS,
                new Message()
                    .text(Proto.Position.TOPIC, topic)
                    .number(Proto.Position.PARTITION, partition)
                    .number(Proto.Position.NEXT, next)));
    long running = known.running();
    executor.number(Proto.Executor.RUNNING, running);
    if (seesAllWaits) {
      executor.child(Proto.Executor.WAITS, waits.report(running));
    }
    in.forEach(
        (component, streams) -> streams.report(executor, Proto.Executor.TUPLES_IN, component));
    out.report(executor, Proto.Executor.TUPLES_OUT, "");
    tasks.values().forEach(task -> executor.number(Proto.Executor.TASK_IN, task.total()));
    executor
        .number(Proto.Executor.ACKED, acked.total())
        .number(Proto.Executor.FAILED, failed.total())
        .number(Proto.Executor.FOREIGN_EMITS, out.foreign());
    Long ticked = tickedAt;
    executor.ifKnown(Proto.Executor.SINCE_TICK, ticked == null ? -1 : System.nanoTime() - ticked);
    executor.ifKnown(Proto.Executor.CPU, Host.threadCpu(known.thread));
    executor
        .ifKnown(Proto.Executor.QUEUE, queue.getAsLong())
        .ifKnown(Proto.Executor.THREAD_ID, known.kernelId);
    if (latency != null) {
      latency.report(executor);
      executor.ifKnown(Proto.Executor.RUN_DELAY, Host.runDelay(known.kernelId));
    }
    controls.report(executor);
    service.report(executor, Proto.Executor.SERVICE);
    return executor;
  }

  private static final class Owner {
    final Thread thread = Thread.currentThread();
    final long kernelId = Host.kernelThreadId();
    final long started = System.nanoTime();

    long running() {
      return System.nanoTime() - started;
    }
  }

  /** State that only the executor's thread uses. */
  private static final class Progress {
    long work;
    long cpuAtWait;
  }
}
