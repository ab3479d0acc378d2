package weir.storm;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.NoSuchFileException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import javax.security.auth.Subject;
import org.apache.storm.Config;
import org.apache.storm.blobstore.BlobStoreAclHandler;
import org.apache.storm.generated.AccessControl;
import org.apache.storm.generated.AuthorizationException;
import org.apache.storm.generated.ComponentObject;
import org.apache.storm.generated.InvalidTopologyException;
import org.apache.storm.generated.JavaObject;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.security.auth.SingleUserPrincipal;
import org.apache.storm.utils.Utils;
import org.junit.jupiter.api.Test;

class ProbeDeliveryTest {
  private static final String BLOBS = Config.TOPOLOGY_BLOBSTORE_MAP;
  private static final String CLASS_PATH = Config.TOPOLOGY_CLASSPATH;

  private final FakeNimbus nimbus = new FakeNimbus();

  /** Returns the key of the blob that the topology got, or null. */
  private String submit() throws InvalidTopologyException {
    nimbus.submit(FakeNimbus.wordCount().createTopology());
    return (String) nimbus.conf.get(Settings.SOURCE);
  }

  private void assertUnprobed(String note) {
    assertFalse(nimbus.conf.toString().matches("(?s).*(weir\\.storm\\.|weir-storm-).*"));
    assertTrue(nimbus.notes().contains(note), nimbus.notes());
  }

  @Test
  void theJarComesAfterATopologysOwnBlobsAndClassPath() throws Exception {
    Map<String, Object> words = Map.of("localname", "words.txt");
    nimbus.conf.put(BLOBS, Map.of("words", words));
    nimbus.cluster.put(CLASS_PATH, "/etc/hadoop");
    String key = submit();
    assertArrayEquals(nimbus.jar, nimbus.blobs.contents.get(key));
    assertEquals(
        Map.of("words", words, key, Map.of("workerRestart", false)), nimbus.conf.get(BLOBS));
    assertEquals(List.of("/etc/hadoop", key), nimbus.conf.get(CLASS_PATH));
  }

  @Test
  void aTenantCanReadTheBlobButNotChangeIt() throws Exception {
    String key = submit();
    nimbus.cluster.put(Config.STORM_BLOBSTORE_ACL_VALIDATION_ENABLED, true);
    BlobStoreAclHandler acls = new BlobStoreAclHandler(nimbus.cluster);
    Subject tenant = new Subject();
    tenant.getPrincipals().add(new SingleUserPrincipal("tenant"));
    List<AccessControl> acl = nimbus.blobs.metas.get(key).get_acl();
    acls.hasPermissions(acl, BlobStoreAclHandler.READ, tenant, key);
    int change = BlobStoreAclHandler.WRITE | BlobStoreAclHandler.ADMIN;
    assertThrows(
        AuthorizationException.class, () -> acls.hasAnyPermissions(acl, change, tenant, key));
  }

  @Test
  void theBlobIsWrittenAgainOnlyIfItIsNotWeirs() throws Exception {
    String key = submit();
    submit();
    assertEquals(1, nimbus.blobs.writes);

    nimbus.blobs.contents.put(key, new byte[] {9});
    submit();
    assertArrayEquals(nimbus.jar, nimbus.blobs.contents.get(key));

    nimbus.blobs.metas.get(key).add_to_acl(BlobStoreAclHandler.parseAccessControl("u:tenant:rw"));
    submit();
    assertEquals(3, nimbus.blobs.writes);

    nimbus.blobs.fault = new RuntimeException(new NoSuchFileException("data"));
    assertEquals(key, submit());
    assertEquals(4, nimbus.blobs.writes);
  }

  @Test
  void anUpgradeKeepsTheOldBlobUntilNoTopologyUsesIt() throws Exception {
    String old = submit();
    nimbus.blobs.contents.put("elder-1-1-stormconf.ser", Utils.toCompressedJsonConf(nimbus.conf));
    nimbus.blobs.contents.put("words", new byte[0]);

    nimbus.jar = new byte[] {2};
    String key = submit();
    assertNotEquals(old, key);
    assertEquals(List.of(key), nimbus.conf.get(CLASS_PATH));
    assertEquals(Set.of(key), ((Map<?, ?>) nimbus.conf.get(BLOBS)).keySet());
    assertArrayEquals(new byte[] {1}, nimbus.blobs.contents.get(old));

    nimbus.blobs.contents.remove("elder-1-1-stormconf.ser");
    submit();
    assertEquals(Set.of(key, "words"), nimbus.blobs.contents.keySet());
  }

  @Test
  void withoutSymlinksEvenCopiedSettingsNameNothingOfWeirs() throws Exception {
    nimbus.conf.put(Config.TOPOLOGY_BOLT_WAIT_STRATEGY, "my.BoltWait");
    submit();
    nimbus.cluster.put(Config.DISABLE_SYMLINKS, true);
    submit();
    assertUnprobed(Config.DISABLE_SYMLINKS);
    assertEquals("my.BoltWait", nimbus.conf.get(Config.TOPOLOGY_BOLT_WAIT_STRATEGY));
    // Nimbus refuses any blob then.
    assertEquals(Map.of(), nimbus.conf.get(BLOBS));
  }

  @Test
  void aFailingStoreCostsTheProbeButNotTheBlobThatOthersUse() throws Exception {
    String key = submit();
    nimbus.conf.clear();
    nimbus.blobs.fault = new IllegalStateException("ZooKeeper is away");
    submit();
    assertUnprobed("could not be put into the blob store");
    assertEquals(Set.of(key), nimbus.blobs.contents.keySet());
  }

  @Test
  void realtimeComponentsGetTheJarWithoutTheProbe() throws Exception {
    StormTopology topology = FakeNimbus.wordCount().createTopology();
    topology
        .get_bolts()
        .get("count")
        .set_bolt_object(
            ComponentObject.java_object(new JavaObject("weir.rt.RealtimeBolt", List.of())));
    nimbus.conf.put(Settings.ENABLED, false);
    nimbus.submit(topology);
    assertEquals(List.copyOf(nimbus.blobs.contents.keySet()), nimbus.conf.get(CLASS_PATH));
    assertFalse(nimbus.conf.containsKey(Config.TOPOLOGY_AUTO_TASK_HOOKS));
  }
}
