package weir.probe;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * The routes from one worker to all the keyed stages of its topology. Workers pass their tables on
 * to each other, so they agree even if the sidecar is lost in the middle of a move.
 */
public final class KeyRoutes {
  private final List<KeyRouter> routers;
  private volatile List<Integer> reachable = Collections.emptyList();

  /** Takes one router for each stage. */
  public KeyRoutes(List<KeyRouter> routers) {
    this.routers = new ArrayList<>(routers);
  }

  /** Returns the routers, which are none for a topology without keyed stages. */
  public List<KeyRouter> routers() {
    return Collections.unmodifiableList(routers);
  }

  /** Takes the other workers that are assigned. Keys of any that is left out go home. */
  public void setPeers(List<Peer> members) {
    routers.forEach(router -> router.setPeers(members));
    reachable =
        members.stream()
            .filter(peer -> peer.number > 0 && peer.takesKeys())
            .map(peer -> peer.number)
            .collect(Collectors.toList());
  }

  void merge(List<KeyTable> tables, boolean atBarrier) {
    for (KeyRouter router : routers) {
      tables.stream()
          .filter(table -> table.firstTask == router.stage.firstTask)
          .forEach(table -> router.merge(table, atBarrier));
    }
  }

  /** Returns what to tell a peer that has these tables. */
  List<KeyTable> newsFor(List<KeyTable> known) {
    List<KeyTable> news = new ArrayList<>();
    for (KeyRouter router : routers) {
      KeyTable own = router.table();
      boolean isKnown =
          known.stream().anyMatch(t -> t.firstTask == own.firstTask && t.version >= own.version);
      if (own.version > 0) {
        news.add(isKnown ? own.withoutOwners() : own);
      }
    }
    return news;
  }

  boolean hasKeysHere() {
    return routers.stream().anyMatch(KeyRouter::hasKeysHere);
  }

  boolean allOwners(Predicate<Peer> test) {
    return routers.stream().allMatch(router -> router.allOwners(test));
  }

  /** Takes this worker's number as an extra worker, or 0. */
  void report(Message report, int number) {
    if (routers.isEmpty()) {
      return;
    }
    Message keys = new Message().number(Proto.Keys.WORKER, number);
    reachable.forEach(peer -> keys.number(Proto.Keys.REACHABLE, peer));
    routers.forEach(router -> keys.child(Proto.Keys.STAGES, router.report()));
    report.child(Proto.Report.KEYS, keys);
  }
}
