package weir.storm;

import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.apache.storm.Config;
import org.apache.storm.messaging.IConnection;
import org.apache.storm.messaging.IConnectionCallback;
import org.apache.storm.messaging.IContext;
import org.apache.storm.messaging.TransportFactory;
import org.apache.storm.messaging.netty.Context;
import org.apache.storm.metrics2.StormMetricRegistry;

/** Watches what a worker receives, and leaves the networking to the transport that was set. */
public final class TimedTransport implements IContext {
  private static final long FLUSH_TIMEOUT_MILLIS = 100;

  private Map<String, Object> conf;
  private IContext delegate;

  /** Storm's flags for the tasks in other workers that are under backpressure, by task. */
  private volatile List<AtomicBoolean> backpressure = Collections.emptyList();

  @Override
  @Deprecated
  public void prepare(Map<String, Object> topoConf) {
    prepare(topoConf, null);
  }

  @Override
  public void prepare(Map<String, Object> topoConf, StormMetricRegistry metricRegistry) {
    conf = new HashMap<>(topoConf);
    String key = Config.STORM_MESSAGING_TRANSPORT;
    conf.put(key, Settings.text(topoConf, Settings.delegateOf(key), Context.class.getName()));
    delegate = TransportFactory.makeContext(conf, metricRegistry);
  }

  @Override
  public IConnection bind(
      String stormId, int port, IConnectionCallback callback, Supplier<Object> greeting) {
    WorkerProbe worker = WorkerProbe.of(stormId, port);
    worker.transport = this;
    TimedReceiver receiver = new TimedReceiver(conf, worker, callback);
    Supplier<Object> own =
        ExtraWorkerTasks.isElastic(conf) ? () -> StatusLink.mark(greeting.get()) : greeting;
    IConnection server = delegate.bind(stormId, port, receiver, own);
    receiver.wakeSupport.runOn(server, delegate);
    return server;
  }

  @Override
  public IConnection connect(String stormId, String host, int port, AtomicBoolean[] flags) {
    backpressure = Arrays.asList(flags);
    return delegate.connect(stormId, host, port, flags);
  }

  /** Returns another transport of the same kind, with threads of its own and no metrics. */
  IContext newContext() {
    Map<String, Object> own = new HashMap<>(conf);
    // Closing a connection would wait ten minutes for a peer that is frozen.
    own.put("storm.messaging.netty.flush_timeout_ms", FLUSH_TIMEOUT_MILLIS);
    return TransportFactory.makeContext(own, null);
  }

  void liftBackpressure(List<Integer> tasks) {
    List<AtomicBoolean> flags = backpressure;
    tasks.stream().filter(task -> task < flags.size()).forEach(task -> flags.get(task).set(false));
  }

  @Override
  public void term() {
    delegate.term();
  }
}
