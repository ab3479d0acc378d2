package weir.dev;

import java.io.IOException;
import java.net.InetSocketAddress;
import org.apache.storm.security.auth.ReqContext;
import org.apache.storm.security.auth.SimpleTransportPlugin;
import org.apache.storm.thrift.TProcessor;
import org.apache.storm.thrift.protocol.TBinaryProtocol;
import org.apache.storm.thrift.server.THsHaServer;
import org.apache.storm.thrift.server.TServer;
import org.apache.storm.thrift.transport.TNonblockingServerSocket;
import org.apache.storm.thrift.transport.TTransportException;

/**
 * A {@code storm.thrift.transport} with the default wire format and client, whose server listens on
 * loopback instead of every interface.
 */
public final class LoopbackThrift extends SimpleTransportPlugin {
  private static final long UNLIMITED = -1;

  private int boundPort;

  @Override
  public TServer getServer(TProcessor service) throws IOException, TTransportException {
    InetSocketAddress address = Loopback.own(type.getPort(topoConf));
    TNonblockingServerSocket socket = new TNonblockingServerSocket(address);
    boundPort = socket.getPort();

    int requestLimit = type.getMaxBufferSize(topoConf);
    THsHaServer.Args args = new THsHaServer.Args(socket);
    args.maxReadBufferBytes = requestLimit;
    args.protocolFactory(new TBinaryProtocol.Factory(false, true, requestLimit, UNLIMITED));
    args.processor(
        (in, out) -> {
          // Handlers consult a per-thread context. Every caller here is local and anonymous.
          ReqContext caller = ReqContext.context();
          caller.setRemoteAddress(address.getAddress());
          caller.setSubject(null);
          service.process(in, out);
        });
    return new THsHaServer(args);
  }

  @Override
  public int getPort() {
    return boundPort;
  }
}
