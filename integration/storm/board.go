package storm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/zookeeper"
	"github.com/weir-sidecar/weir/plugins/engine"
)

const (
	boardVersion = 1
	// The board is checked so often even if nothing has changed, which mends what others did to it.
	boardCheck, boardPatience = 5 * time.Second, 5 * time.Second
	// leastMoveDrain lets the scheduler read a placement before the rebalance falls due.
	leastMoveDrain = 2 * time.Second
)

// placements is the JSON that the scheduler reads. Fields may be added.
type placements struct {
	Version int `json:"version"`
	// Topologies are by ID.
	Topologies map[string]placed `json:"topologies"`
}

type placed struct {
	Fixed bool `json:"fixed"`
	// Tasks holds the host of each executor, by its first task.
	Tasks map[int]string `json:"tasks"`
}

// hostLabels is the JSON that the scheduler writes. Fields may be added.
type hostLabels struct {
	Version int                          `json:"version"`
	ByHost  map[string]map[string]string `json:"labels"`
}

// board is where the sidecar and the scheduler in Nimbus meet, in ZooKeeper. The one posts
// placements, and the other the hosts' labels.
type board struct {
	engine  *Engine
	changed chan struct{}
	held    atomic.Pointer[[]engine.Holding]
	labels  atomic.Pointer[hostLabels]
	trouble atomic.Pointer[error]

	// posting is held while ZooKeeper is used.
	posting sync.Mutex
	// client is for a sidecar on its own.
	client *zookeeper.Coordinator
}

func (b *board) hold(all []engine.Holding) {
	if before := b.held.Swap(&all); before == nil || !slices.Equal(encodePlacements(*before), encodePlacements(all)) {
		select {
		case b.changed <- struct{}{}:
		default:
		}
	}
}

func encodePlacements(all []engine.Holding) []byte {
	document := placements{Version: boardVersion, Topologies: map[string]placed{}}
	for _, h := range all {
		own := placed{Tasks: map[int]string{}}
		for _, t := range h.Targets {
			if _, task, _ := in.SplitExecutorName(t.Subject); t.Knob == in.Placement && t.To > 0 {
				own.Tasks[task], own.Fixed = t.Node, t.Fixed
				document.Topologies[h.Topology] = own
			}
		}
	}
	text, _ := json.Marshal(document)
	return text
}

func (b *board) run(ctx context.Context) {
	defer func() {
		b.posting.Lock()
		defer b.posting.Unlock()
		if b.client != nil {
			_, b.client = b.client.Close(), nil
		}
	}()
	for tick := time.Tick(boardCheck); ; {
		select {
		case <-ctx.Done():
			return
		case <-b.changed:
		case <-tick:
		}
		if cluster, err := b.engine.readSettings(ctx); err == nil && cluster.pins && b.held.Load() != nil {
			b.trouble.Store(new(b.exchange(ctx, cluster)))
		}
	}
}

func (b *board) exchange(ctx context.Context, cluster clusterSettings) error {
	b.posting.Lock()
	defer b.posting.Unlock()
	ctx, cancel := context.WithTimeout(ctx, boardPatience)
	defer cancel()
	if b.client == nil && b.engine.coordinator == nil {
		b.client = zookeeper.New(b.engine.boardOptions(cluster))
	}
	client := cmp.Or(b.engine.coordinator, b.client)
	err := client.Post(ctx, cluster.placementPath, encodePlacements(*b.held.Load()))
	if errors.Is(err, zookeeper.ErrForeign) {
		return fmt.Errorf("%w; bring back the %s that made it, or set another weir.placement.path in Nimbus",
			err, zookeeper.PasswordFile)
	}
	if err != nil {
		return err
	}
	if text, err := client.Read(ctx, cluster.placementPath+"-labels"); err == nil {
		b.takeLabels(text)
	}
	return nil
}

// takeLabels keeps the last ones in place of a text that is of no version.
func (b *board) takeLabels(text []byte) {
	var hosts hostLabels
	// A later version may not fit these fields.
	if err := json.Unmarshal(text, &hosts); hosts.Version > boardVersion {
		b.labels.Store(&hostLabels{Version: hosts.Version})
	} else if err == nil && hosts.Version == boardVersion {
		b.labels.Store(&hosts)
	}
}

func (e *Engine) boardOptions(cluster clusterSettings) zookeeper.Options {
	options := e.zooKeeper
	if len(options.Servers) == 0 {
		options.Servers = cluster.zooKeeper
	}
	return options
}

// post returns once the scheduler can read a topology's new placement.
func (b *board) post(ctx context.Context, cluster clusterSettings, change engine.Change) error {
	held := b.held.Load()
	if held == nil || !cluster.pins {
		return errors.New("the cluster does not use Weir's scheduler")
	}
	// The scheduler acts on a placement after any loss of a worker, so posting one is a change too.
	if change.Confirm != nil {
		if err := change.Confirm(ctx); err != nil {
			return err
		}
	}
	// Of two with one ID, the later counts.
	b.hold(append(slices.Clone(*held), engine.Holding{Topology: change.Topology, Targets: change.Targets}))
	return b.exchange(ctx, cluster)
}

// annotate adds the labels, and says if they or the placements do not get through.
func (b *board) annotate(snapshot *in.Snapshot) {
	labels, trouble := cmp.Or(b.labels.Load(), &hostLabels{}), b.trouble.Load()
	for i := range snapshot.Nodes {
		snapshot.Nodes[i].Labels = labels.ByHost[snapshot.Nodes[i].Host]
	}
	for i := range snapshot.Topologies {
		t := &snapshot.Topologies[i]
		if trouble != nil && *trouble != nil && b.concerns(t) {
			t.Notes = append(t.Notes, fmt.Sprintf("The scheduler cannot be told its placement: %v.", *trouble))
		}
		if labels.Version > boardVersion && slices.ContainsFunc(t.Components, func(c in.Component) bool { return c.Timing != nil && c.Timing.Label != "" }) {
			t.Notes = append(t.Notes, fmt.Sprintf("The hosts' labels are unknown: Nimbus writes version %d of them, and this Weir reads version %d; upgrade Weir.", labels.Version, boardVersion))
		}
	}
}

func (b *board) concerns(t *in.Topology) bool {
	return slices.ContainsFunc(*b.held.Load(), func(h engine.Holding) bool { return h.Topology == t.ID })
}
