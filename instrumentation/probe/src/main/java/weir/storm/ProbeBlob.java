package weir.storm;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.math.BigInteger;
import java.nio.file.NoSuchFileException;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import javax.security.auth.Subject;
import org.apache.storm.Config;
import org.apache.storm.blobstore.BlobStore;
import org.apache.storm.blobstore.BlobStoreAclHandler;
import org.apache.storm.blobstore.BlobStoreUtils;
import org.apache.storm.generated.AccessControl;
import org.apache.storm.generated.AccessControlType;
import org.apache.storm.generated.KeyNotFoundException;
import org.apache.storm.generated.SettableBlobMeta;
import org.apache.storm.security.auth.ClientAuthUtils;
import org.apache.storm.security.auth.NimbusPrincipal;
import org.apache.storm.thrift.TException;
import org.apache.storm.utils.Utils;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Weir's jar in Storm's blob store, where anyone may read it and only Nimbus may write it. The key
 * is made from the content, so an upgrade adds a blob and changes none that workers use.
 */
final class ProbeBlob {
  private static final Logger LOG = LoggerFactory.getLogger(ProbeBlob.class);
  private static final Pattern KEY = Pattern.compile("weir-storm-[0-9a-f]{16}\\.jar");
  private static final String TOPOLOGY_SETTINGS_SUFFIX = "-stormconf.ser";

  final String key;

  private final byte[] jar;
  private final Map<String, Object> cluster;
  private final Supplier<BlobStore> opener;
  private final Subject nimbus = BlobStoreUtils.getNimbusSubject();

  /** It is never closed: other Nimbuses find the blob through a node of its ZooKeeper session. */
  private BlobStore store;

  ProbeBlob(byte[] jar, Map<String, Object> cluster, Supplier<BlobStore> opener) {
    this.jar = jar.clone();
    this.cluster = cluster;
    this.opener = opener;
    key = "weir-storm-" + digest(jar) + ".jar";
  }

  static boolean isKey(String key) {
    return KEY.matcher(key).matches();
  }

  /** Makes sure of the blob. Only the leader may call this, as only it knows every topology. */
  synchronized void store() throws IOException, TException {
    if (store == null) {
      store = opener.get();
    }
    if (!isIntact()) {
      delete(key);
      List<AccessControl> acl = new ArrayList<>();
      acl.add(new AccessControl(AccessControlType.OTHER, BlobStoreAclHandler.READ));
      store.createBlob(key, jar, new SettableBlobMeta(acl), nimbus);
      LOG.info("Weir stored its jar as the blob {}", key);
    }
    try {
      deleteUnusedVersions();
    } catch (IOException | TException | RuntimeException failure) {
      LOG.warn("Weir keeps its older blobs until the next submit", failure);
    }
  }

  /**
   * Anyone may create a blob under this key, and workers would run it. A store that merely fails
   * must throw here, or a blob that is in use would be deleted.
   */
  private boolean isIntact() throws IOException, TException {
    try {
      List<AccessControl> acl = store.getBlobMeta(key, nimbus).get_settable().get_acl();
      return isReadOnly(acl) && Arrays.equals(jar, store.readBlob(key, nimbus));
    } catch (KeyNotFoundException absent) {
      return false;
    } catch (RuntimeException failure) {
      // Nimbus ended after it had written the ACL, and before it had written the content.
      if (failure.getCause() instanceof FileNotFoundException
          || failure.getCause() instanceof NoSuchFileException) {
        return false;
      }
      throw failure;
    }
  }

  private boolean isReadOnly(List<AccessControl> acl) {
    String owner =
        ClientAuthUtils.getPrincipalToLocalPlugin(cluster).toLocal(new NimbusPrincipal());
    boolean readable = false;
    for (AccessControl entry : acl) {
      boolean isEveryone = entry.get_type() == AccessControlType.OTHER;
      boolean isOwner = !isEveryone && owner.equals(entry.get_name());
      if (!isOwner && entry.get_access() != BlobStoreAclHandler.READ) {
        return false;
      }
      readable |= isEveryone;
    }
    return readable;
  }

  private void deleteUnusedVersions() throws IOException, TException {
    Set<String> unused = new HashSet<>();
    List<String> topologies = new ArrayList<>();
    store
        .listKeys()
        .forEachRemaining(
            other -> {
              if (other.endsWith(TOPOLOGY_SETTINGS_SUFFIX)) {
                topologies.add(other);
              } else if (isKey(other) && !other.equals(key)) {
                unused.add(other);
              }
            });
    for (int i = 0; i < topologies.size() && !unused.isEmpty(); i++) {
      Object blobs =
          Utils.fromCompressedJsonConf(store.readBlob(topologies.get(i), nimbus))
              .get(Config.TOPOLOGY_BLOBSTORE_MAP);
      if (blobs instanceof Map) {
        unused.removeAll(((Map<?, ?>) blobs).keySet());
      }
    }
    for (String other : unused) {
      delete(other);
      LOG.info("Weir deleted the blob {}, which no topology uses", other);
    }
  }

  private void delete(String blob) throws TException {
    try {
      store.deleteBlob(blob, nimbus);
    } catch (KeyNotFoundException absent) {
      LOG.debug("There was no blob {} to delete", blob);
    }
  }

  private static String digest(byte[] content) {
    try {
      byte[] sum = MessageDigest.getInstance("SHA-256").digest(content);
      return String.format("%064x", new BigInteger(1, sum)).substring(0, 16);
    } catch (NoSuchAlgorithmException impossible) {
      throw new IllegalStateException("every JVM has SHA-256", impossible);
    }
  }
}
