package weir.storm;

import java.util.HashMap;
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
  private Map<String, Object> conf;
  private IContext delegate;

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
    TimedReceiver receiver = new TimedReceiver(conf, WorkerProbe.of(stormId, port), callback);
    IConnection server = delegate.bind(stormId, port, receiver, greeting);
    receiver.wakeSupport.runOn(server, delegate);
    return server;
  }

  @Override
  public IConnection connect(String stormId, String host, int port, AtomicBoolean[] backpressure) {
    return delegate.connect(stormId, host, port, backpressure);
  }

  @Override
  public void term() {
    delegate.term();
  }
}
