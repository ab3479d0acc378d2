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
final class Board implements Runnable {
  static final String PATH = "weir.placement.path";
  static final String WRITERS = "weir.placement.writers";

  private static final Logger LOG = LoggerFactory.getLogger(Board.class);
  private static final long POLL_MILLIS = 500;

  private final Map<String, Object> conf;
  private final String path;
  private volatile Map<String, Plan> plans;
  private volatile String labels;
  private String written;
  private volatile long read = -1;

  Board(Map<String, Object> conf) {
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
        String trouble = exchange(zooKeeper);
        if (!trouble.isEmpty() && !trouble.equals(logged)) {
          LOG.warn("Weir goes on with the placement that it last read from {}: {}", path, trouble);
        }
        logged = trouble;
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

  /** Anyone may have made the node first. With no writers named, any will do. */
  static void checkWriters(List<ACL> acl, Object writers) {
    for (ACL entry : acl) {
      String identity = entry.getId().getScheme() + ":" + entry.getId().getId();
      if (writers != null
          && (entry.getPerms() & (ZooDefs.Perms.WRITE | ZooDefs.Perms.ADMIN)) != 0
          && !ObjectReader.getStrings(writers).contains(identity)) {
        throw new IllegalStateException(identity + " may write it, and is not among " + WRITERS);
      }
    }
  }

  /** It waits for a sidecar's plans, whose parent node it shares. */
  private void writeLabels(CuratorFramework zooKeeper) throws Exception {
    String latest = labels;
    if (read < 0 || latest == null || latest.equals(written)) {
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
