package weir.storm;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import org.apache.storm.daemon.worker.WorkerState;
import org.apache.storm.daemon.worker.WorkerTransfer;
import org.apache.storm.messaging.IConnectionCallback;
import org.apache.storm.utils.JCQueue;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import weir.probe.Host;
import weir.probe.WakeSignal;
import weir.probe.WakeSupport;

/** Has a worker's queues wake their readers. Nothing is touched until an executor needs it. */
final class StormWakeSupport implements WakeSupport {
  private static final Logger LOG = LoggerFactory.getLogger(StormWakeSupport.class);

  private final IConnectionCallback receiver;
  private final Map<JCQueue, WakeSignal> signals = new ConcurrentHashMap<>();
  private final Set<JCQueue> polled = ConcurrentHashMap.newKeySet();
  private final Set<Long> networkThreads = ConcurrentHashMap.newKeySet();
  private volatile Object[] network = {};
  private volatile boolean unsupported;
  private volatile boolean helpersAsked;
  private volatile WokenTransfer transfer;

  /** The receiver is Storm's own, which leads to the rest of the worker. */
  StormWakeSupport(IConnectionCallback receiver) {
    this.receiver = receiver;
  }

  /** Names the objects that own Netty's threads. */
  void runOn(Object... owners) {
    network = owners.clone();
  }

  @Override
  public WakeSignal signalOf(int firstTask) {
    if (unsupported) {
      return null;
    }
    try {
      for (Map.Entry<List<Long>, JCQueue> own : worker().getExecutorReceiveQueueMap().entrySet()) {
        if (own.getKey().get(0) == firstTask) {
          return signalOf(own.getValue());
        }
      }
    } catch (ReflectiveOperationException | RuntimeException | LinkageError failure) {
      unsupported = signals.isEmpty();
      LOG.warn("Weir cannot wake executors here, so they poll and get no priority", failure);
    }
    return null;
  }

  private WakeSignal signalOf(JCQueue queue) throws ReflectiveOperationException {
    WakeSignal signal = signals.containsKey(queue) ? signals.get(queue) : QueueSignal.attach(queue);
    if (signal != null) {
      signals.put(queue, signal);
    } else if (polled.add(queue)) {
      LOG.info("Weir leaves an executor to poll, without a priority: its queue has a control lane");
    }
    return signal;
  }

  /** A queue tells nobody of what goes into its overflow. */
  void received() {
    if (!signals.isEmpty()) {
      signals.forEach(
          (queue, signal) -> {
            if (!queue.isEmptyOverflow()) {
              signal.wake();
            }
          });
    }
  }

  @Override
  public Collection<Long> helperThreads() {
    if (!helpersAsked) {
      helpersAsked = true;
      wakeHelpers();
    }
    List<Long> threads = new ArrayList<>();
    WokenTransfer woken = transfer;
    // A worker that sends nothing has no such thread.
    if (woken != null && woken.thread() > 0) {
      threads.add(woken.thread());
    }
    threads.addAll(networkThreads);
    return threads;
  }

  private void wakeHelpers() {
    try {
      transfer = WokenTransfer.install(Internals.find(worker(), WorkerTransfer.class));
      for (Object owner : network) {
        for (Object loop : Internals.get(owner, "workerEventLoopGroup", Iterable.class)) {
          ((Executor) loop).execute(() -> networkThreads.add(Host.kernelThreadId()));
        }
      }
    } catch (ReflectiveOperationException | RuntimeException | LinkageError failure) {
      LOG.warn("Weir leaves some threads that carry tuples between workers as they are", failure);
    }
  }

  WorkerState worker() throws ReflectiveOperationException {
    Object delivery = Internals.find(receiver, WorkerState.ILocalTransferCallback.class);
    return Internals.find(delivery, WorkerState.class);
  }
}
