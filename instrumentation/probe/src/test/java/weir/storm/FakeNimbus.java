package weir.storm;

import java.util.HashMap;
import java.util.Map;
import org.apache.storm.generated.InvalidTopologyException;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.testing.TestWordCounter;
import org.apache.storm.testing.TestWordSpout;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.utils.Utils;

/** Calls the installer as Nimbus does at submit. */
final class FakeNimbus {
  final Map<String, Object> cluster = new HashMap<>(Utils.readDefaultConfig());
  final Map<String, Object> conf = new HashMap<>();
  final MemoryBlobStore blobs = new MemoryBlobStore();
  byte[] jar = {1};

  /** Starts a topology with the spout "words" and the bolt "count", of two executors. */
  static TopologyBuilder wordCount() {
    TopologyBuilder builder = new TopologyBuilder();
    builder.setSpout("words", new TestWordSpout());
    builder.setBolt("count", new TestWordCounter(), 2).shuffleGrouping("words");
    return builder;
  }

  StormTopology submit(StormTopology topology) throws InvalidTopologyException {
    Installer installer =
        new Installer(new ProbeDelivery(new ProbeBlob(jar, cluster, () -> blobs)));
    installer.prepare(cluster);
    installer.validate("word.count", conf, topology);
    return topology;
  }

  String notes() {
    return String.join("\n", Submission.texts(conf.get(Settings.NOTES)));
  }
}
