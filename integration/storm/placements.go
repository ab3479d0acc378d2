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

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/zookeeper"
	"github.com/weir-sidecar/weir/plugins/engine"
)

const (
	placementVersion = 1
	// Placements are written this often even if unchanged, which undoes any edit by others.
	placementSyncInterval, placementTimeout = 5 * time.Second, 5 * time.Second
	// minMoveDrain lets the scheduler read a placement before the rebalance falls due.
	minMoveDrain = 2 * time.Second
)

// placementDocument is the JSON that the scheduler reads. Fields may be added.
type placementDocument struct {
	Version int `json:"version"`
	// Topologies are by ID.
	Topologies   map[string]topologyPlacement `json:"topologies"`
	ExtraWorkers map[string]workersRequest    `json:"extra_workers,omitempty"`
}

// workersRequest asks for a number of extra workers. Once it has expired, the scheduler keeps those that there are.
type workersRequest struct {
	Count int `json:"count"`
	// Until is in milliseconds since 1970.
	Until int64 `json:"until"`
	// Stateless are the keyed stages that get executors in the new ones.
	Stateless []string `json:"stateless,omitempty"`
}

type topologyPlacement struct {
	Fixed bool `json:"fixed"`
	// Tasks holds the host of each executor, by its first task.
	Tasks map[int]string `json:"tasks"`
}

// hostLabels is the JSON that the scheduler writes. Fields may be added.
type hostLabels struct {
	Version int                          `json:"version"`
	ByHost  map[string]map[string]string `json:"labels"`
}

// placementStore exchanges data with the scheduler in Nimbus, through ZooKeeper. The sidecar writes
// placements, and the scheduler writes the hosts' labels.
type placementStore struct {
	engine  *Engine
	changed chan struct{}
	desired atomic.Pointer[[]engine.Holding]
	// requests are by the topology's ID. The map is replaced, and never changed.
	requests atomic.Pointer[map[string]workersRequest]
	labels   atomic.Pointer[hostLabels]
	lastErr  atomic.Pointer[error]

	// posting is held while ZooKeeper is used.
	posting sync.Mutex
	// client is for a sidecar on its own.
	client *zookeeper.Coordinator
}

func (s *placementStore) setDesired(all []engine.Holding) {
	before := s.desired.Swap(&all)
	if before == nil || !slices.Equal(encodePlacements(*before, nil), encodePlacements(all, nil)) {
		select {
		case s.changed <- struct{}{}:
		default:
		}
	}
}

func encodePlacements(all []engine.Holding, requests map[string]workersRequest) []byte {
	document := placementDocument{
		Version: placementVersion, Topologies: map[string]topologyPlacement{}, ExtraWorkers: requests,
	}
	for _, h := range all {
		own := topologyPlacement{Tasks: map[int]string{}}
		for _, t := range h.Targets {
			_, task, _ := instrumentation.SplitExecutorName(t.Subject)
			if t.Knob == instrumentation.Placement && t.To > 0 {
				own.Tasks[task], own.Fixed = t.Node, t.Fixed
				document.Topologies[h.Topology] = own
			}
		}
	}
	text, _ := json.Marshal(document)
	return text
}

func (s *placementStore) run(ctx context.Context) {
	defer func() {
		s.posting.Lock()
		defer s.posting.Unlock()
		if s.client != nil {
			_, s.client = s.client.Close(), nil
		}
	}()
	for tick := time.Tick(placementSyncInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-s.changed:
		case <-tick:
		}
		if cluster, err := s.engine.readSettings(ctx); err == nil && cluster.pins && s.desired.Load() != nil {
			s.lastErr.Store(new(s.synchronize(ctx, cluster)))
		}
	}
}

func (s *placementStore) synchronize(ctx context.Context, cluster clusterSettings) error {
	s.posting.Lock()
	defer s.posting.Unlock()
	ctx, cancel := context.WithTimeout(ctx, placementTimeout)
	defer cancel()
	if s.client == nil && s.engine.coordinator == nil {
		s.client = zookeeper.New(s.engine.placementOptions(cluster))
	}
	client := cmp.Or(s.engine.coordinator, s.client)
	err := client.Post(ctx, cluster.placementPath, encodePlacements(*s.desired.Load(), s.standingRequests()))
	if errors.Is(err, zookeeper.ErrForeign) {
		return fmt.Errorf("%w; bring back the %s that made it, or set another weir.placement.path in Nimbus",
			err, zookeeper.PasswordFile)
	}
	if err != nil {
		return err
	}
	if text, err := client.Read(ctx, cluster.placementPath+"-labels"); err == nil {
		s.takeLabels(text)
	}
	return nil
}

// takeLabels keeps the previous labels if the text has no version.
func (s *placementStore) takeLabels(text []byte) {
	var hosts hostLabels
	// A later version may not fit these fields.
	if err := json.Unmarshal(text, &hosts); hosts.Version > placementVersion {
		s.labels.Store(&hostLabels{Version: hosts.Version})
	} else if err == nil && hosts.Version == placementVersion {
		s.labels.Store(&hosts)
	}
}

func (e *Engine) placementOptions(cluster clusterSettings) zookeeper.Options {
	options := e.zooKeeper
	if len(options.Servers) == 0 {
		options.Servers = cluster.zooKeeper
	}
	return options
}

// post returns once the scheduler can read a topology's new placement.
func (s *placementStore) post(ctx context.Context, cluster clusterSettings, change engine.Change) error {
	desired := s.desired.Load()
	if desired == nil || !cluster.pins {
		return errors.New("the cluster does not use Weir's scheduler")
	}
	// The scheduler acts on a placement after any loss of a worker, so posting one is a change too.
	if change.Confirm != nil {
		if err := change.Confirm(ctx); err != nil {
			return err
		}
	}
	// The appended entry replaces an earlier one of the same topology.
	s.setDesired(append(slices.Clone(*desired), engine.Holding{Topology: change.Topology, Targets: change.Targets}))
	return s.synchronize(ctx, cluster)
}

// standingRequests returns a copy of the requests that have not expired.
func (s *placementStore) standingRequests() map[string]workersRequest {
	standing, now := map[string]workersRequest{}, s.engine.now().UnixMilli()
	for id, request := range *cmp.Or(s.requests.Load(), new(map[string]workersRequest)) {
		if now < request.Until {
			standing[id] = request
		}
	}
	return standing
}

func (s *placementStore) requestFor(topology string) (extraWorkers int, stands bool) {
	request, stands := s.standingRequests()[topology]
	return request.Count, stands
}

// request returns once the scheduler can read how many extra workers a topology is to have.
func (s *placementStore) request(
	ctx context.Context,
	cluster clusterSettings,
	topology string,
	request workersRequest,
) error {
	requests := s.standingRequests()
	request.Until = s.engine.now().Add(engine.ExtraWorkersTimeout).UnixMilli()
	requests[topology] = request
	s.requests.Store(&requests)
	if s.desired.Load() == nil {
		return errors.New("it is written once the placements are known")
	}
	return s.synchronize(ctx, cluster)
}

// annotate adds the labels, and says if they or the placements do not get through.
func (s *placementStore) annotate(snapshot *instrumentation.Snapshot) {
	labels, lastErr := cmp.Or(s.labels.Load(), &hostLabels{}), s.lastErr.Load()
	for i := range snapshot.Nodes {
		snapshot.Nodes[i].Labels = labels.ByHost[snapshot.Nodes[i].Host]
	}
	for i := range snapshot.Topologies {
		t := &snapshot.Topologies[i]
		if lastErr != nil && *lastErr != nil && s.hasPlacementFor(t) {
			t.Notes = append(t.Notes, fmt.Sprintf("The scheduler cannot be told its placement: %v.", *lastErr))
		}
		if labels.Version > placementVersion &&
			slices.ContainsFunc(t.Components, func(c instrumentation.Component) bool {
				return c.Timing != nil && c.Timing.Label != ""
			}) {
			t.Notes = append(t.Notes,
				fmt.Sprintf(
					"The hosts' labels are unknown: Nimbus writes version %d of them, "+
						"and this Weir reads version %d; upgrade Weir.",
					labels.Version,
					placementVersion,
				))
		}
	}
}

func (s *placementStore) hasPlacementFor(t *instrumentation.Topology) bool {
	return slices.ContainsFunc(*s.desired.Load(), func(h engine.Holding) bool { return h.Topology == t.ID })
}
