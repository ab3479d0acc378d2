package weir.storm;

import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.storm.Config;
import org.apache.storm.nimbus.NimbusInfo;
import org.apache.storm.thrift.TException;
import org.apache.storm.utils.ServerUtils;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Has the supervisors fetch Weir's jar with a topology. They link each blob of its map into the
 * worker's folder, which is where a relative entry of its class path is looked up.
 */
final class ProbeDelivery {
  private static final Logger LOG = LoggerFactory.getLogger(ProbeDelivery.class);

  /** Null if the jar could not be read. */
  private final ProbeBlob blob;

  ProbeDelivery(ProbeBlob blob) {
    this.blob = blob;
  }

  /** Reads the jar at once, as an upgrade may replace the file while Nimbus runs. */
  static ProbeDelivery inNimbus(Map<String, Object> cluster) {
    byte[] jar;
    try {
      jar =
          Files.readAllBytes(
              Paths.get(
                  Installer.class.getProtectionDomain().getCodeSource().getLocation().toURI()));
    } catch (IOException | URISyntaxException | RuntimeException failure) {
      LOG.warn("Weir cannot read its own jar, so topologies get no probe", failure);
      return new ProbeDelivery(null);
    }
    // A validator is not given Nimbus's store. A second one needs no credentials, unlike a client.
    return new ProbeDelivery(
        new ProbeBlob(
            jar,
            cluster,
            () -> ServerUtils.getNimbusBlobStore(cluster, NimbusInfo.fromConf(cluster), null)));
  }

  /** Returns null once the topology brings the jar along, or else why it cannot. */
  String add(Submission draft) {
    if (isTrue(draft.cluster.get(Config.DISABLE_SYMLINKS))
        || isTrue(draft.own.get(Config.DISABLE_SYMLINKS))) {
      return "with " + Config.DISABLE_SYMLINKS + ", supervisors cannot fetch Weir's jar";
    }
    if (blob == null) {
      return "Nimbus cannot read Weir's jar; see its log";
    }
    try {
      blob.store();
    } catch (IOException | TException | RuntimeException failure) {
      LOG.warn("Weir could not store the blob {}", blob.key, failure);
      return "Weir's jar could not be put into the blob store; see Nimbus's log";
    }
    Map<Object, Object> blobs = blobsOf(draft.setting(Config.TOPOLOGY_BLOBSTORE_MAP));
    blobs.put(blob.key, Collections.singletonMap("workerRestart", false));
    draft.own.put(Config.TOPOLOGY_BLOBSTORE_MAP, blobs);
    List<String> classPath = Submission.texts(draft.setting(Config.TOPOLOGY_CLASSPATH));
    classPath.add(blob.key);
    draft.own.put(Config.TOPOLOGY_CLASSPATH, classPath);
    draft.own.put(Settings.SOURCE, blob.key);
    return null;
  }

  /** Takes out the jar of any version. */
  static void remove(Submission draft) {
    draft.own.remove(Settings.SOURCE);
    Map<Object, Object> blobs = blobsOf(draft.own.get(Config.TOPOLOGY_BLOBSTORE_MAP));
    if (blobs.keySet().removeIf(key -> ProbeBlob.isKey(String.valueOf(key)))) {
      draft.own.put(Config.TOPOLOGY_BLOBSTORE_MAP, blobs);
    }
    List<String> classPath = Submission.texts(draft.own.get(Config.TOPOLOGY_CLASSPATH));
    if (classPath.removeIf(ProbeBlob::isKey)) {
      draft.own.put(Config.TOPOLOGY_CLASSPATH, classPath);
    }
  }

  private static Map<Object, Object> blobsOf(Object setting) {
    return setting == null ? new LinkedHashMap<>() : new LinkedHashMap<>((Map<?, ?>) setting);
  }

  private static boolean isTrue(Object setting) {
    return Boolean.parseBoolean(String.valueOf(setting));
  }
}
