package weir.scheduler;

import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.apache.storm.Config;
import org.apache.storm.shade.org.apache.curator.framework.CuratorFramework;
import org.apache.storm.shade.org.apache.zookeeper.KeeperException;
import org.apache.storm.shade.org.apache.zookeeper.ZooDefs;
import org.apache.storm.shade.org.apache.zookeeper.data.ACL;
import org.apache.storm.shade.org.apache.zookeeper.data.Stat;
import org.apache.storm.utils.CuratorUtils;
import org.apache.storm.utils.ObjectReader;
import org.apache.storm.utils.Utils;
import org.apache.storm.utils.ZookeeperAuthInfo;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The scheduler's side of ZooKeeper, on a thread of its own. It reads the sidecar's plans, and
 * writes the hosts' labels, which Nimbus tells nobody else.
 */
final class PlacementStore implements Runnable {
  static final String PATH = "weir.placement.path";
  static final String WRITERS = "weir.placement.writers";

  private static final Logger LOG = LoggerFactory.getLogger(PlacementStore.class);
  private static final long POLL_MILLIS = 500;

  private final Map<String, Object> conf;
  private final String path;
  private volatile Map<String, Plan> plans;
  private volatile String labels;
  private String written;
  private volatile long read = -1;

  PlacementStore(Map<String, Object> conf) {
    this.conf = conf;
    String root = String.valueOf(conf.get(Config.STORM_ZOOKEEPER_ROOT)).replaceAll("/$", "");
    path = String.valueOf(conf.getOrDefault(PATH, "/weir" + root + "-placement"));
  }

  /** Returns null until ZooKeeper has answered once. */
  Map<String, Plan> plans() {
    return plans;
  }

  void showLabels(Map<String, Object> byHost) {
    // Storm's JSON library differs between versions, but in each a parsed object prints as JSON.
    Map<String, Object> document = Utils.parseJson("{\"version\": 1}");
    document.put("labels", byHost);
    labels = document.toString();
  }

  @Override
  public void run() {
    try (CuratorFramework zooKeeper = connect()) {
      String logged = "";
      while (true) {
        String problem = exchange(zooKeeper);
        if (!problem.isEmpty() && !problem.equals(logged)) {
          LOG.warn("Weir goes on with the placement that it last read from {}: {}", path, problem);
        }
        logged = problem;
        Thread.sleep(POLL_MILLIS);
      }
    } catch (InterruptedException stopped) {
      Thread.currentThread().interrupt();
    } catch (RuntimeException | LinkageError failure) {
      LOG.warn("Weir cannot read the sidecar's placement, and applies only pins", failure);
    }
  }

  private CuratorFramework connect() {
    return CuratorUtils.newCuratorStarted(
        conf,
        ObjectReader.getStrings(conf.get(Config.STORM_ZOOKEEPER_SERVERS)),
        conf.get(Config.STORM_ZOOKEEPER_PORT),
        new ZookeeperAuthInfo(conf),
        null);
  }

  private String exchange(CuratorFramework zooKeeper) throws InterruptedException {
    try {
      readPlans(zooKeeper);
      writeLabels(zooKeeper);
      return "";
    } catch (InterruptedException stopped) {
      throw stopped;
    } catch (Exception failure) {
      return failure.toString();
    }
  }

  private void readPlans(CuratorFramework zooKeeper) throws Exception {
    Stat stat = zooKeeper.checkExists().forPath(path);
    if (plans == null && stat == null) {
      plans = Collections.emptyMap();
    } else if (stat != null && stat.getMzxid() != read) {
      checkWriters(zooKeeper.getACL().forPath(path), conf.get(WRITERS));
      byte[] json = zooKeeper.getData().forPath(path);
      plans = Plan.parse(new String(json, StandardCharsets.UTF_8));
      read = stat.getMzxid();
    }
  }

  /**
   * Refuses a node that anyone may write. A stranger may also have made the node first, which only
   * a list of writers can rule out.
   */
  static void checkWriters(List<ACL> acl, Object writers) {
    for (ACL entry : acl) {
      if ((entry.getPerms() & (ZooDefs.Perms.WRITE | ZooDefs.Perms.ADMIN)) == 0) {
        continue;
      }
      String scheme = entry.getId().getScheme();
      String identity = scheme + ":" + entry.getId().getId();
      if (scheme.equals("world")) {
        throw new IllegalStateException(
            "anyone may write it; upgrade the sidecar, which closes it");
      }
      if (writers == null) {
        continue;
      }
      // ZooKeeper shows Nimbus "digest:USER:x", which fits that user with any password.
      if (scheme.equals("digest") && identity.endsWith(":x")) {
        throw new IllegalStateException(
            "a digest identity may write it, and ZooKeeper hides which; "
                + WRITERS
                + " takes sasl and x509 identities");
      }
      if (!ObjectReader.getStrings(writers).contains(identity)) {
        throw new IllegalStateException(identity + " may write it, and is not among " + WRITERS);
      }
    }
  }

  /** It waits for a sidecar's plans, whose parent node it shares. */
  private void writeLabels(CuratorFramework zooKeeper) throws Exception {
    String latest = labels;
    if (read < 0 || latest == null) {
      return;
    }
    if (latest.equals(written) && zooKeeper.checkExists().forPath(path + "-labels") != null) {
      return;
    }
    byte[] data = latest.getBytes(StandardCharsets.UTF_8);
    try {
      zooKeeper.setData().forPath(path + "-labels", data);
    } catch (KeeperException.NoNodeException first) {
      zooKeeper.create().withACL(readableByAll()).forPath(path + "-labels", data);
    }
    written = latest;
  }

  private List<ACL> readableByAll() {
    if (!Utils.isZkAuthenticationConfiguredStormServer(conf)) {
      return ZooDefs.Ids.OPEN_ACL_UNSAFE;
    }
    return new ArrayList<>(
        Arrays.asList(ZooDefs.Ids.CREATOR_ALL_ACL.get(0), ZooDefs.Ids.READ_ACL_UNSAFE.get(0)));
  }
}
