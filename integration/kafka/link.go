package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/weir-sidecar/weir/internal/text"
)

// maxDiscovered bounds the threads that topologies can make the sidecar start.
const maxDiscovered = 32

var errNoCgo = errors.New("this program was built without cgo, which Kafka's client needs")

type partition struct {
	topic  string
	number int32
}

type commit struct {
	offset   int64
	metadata string
}

// brokers is all that the gauge may ask of a cluster. An error about any one partition fails its call.
type brokers interface {
	topics(ctx context.Context) ([]string, error)
	// partitions leaves out topics that do not exist.
	partitions(ctx context.Context, topics []string) ([]partition, error)
	starts(ctx context.Context, of []partition) (map[partition]int64, error)
	ends(ctx context.Context, of []partition) (map[partition]int64, error)
	// stableEnds are where a consumer stops that waits for transactions to end.
	stableEnds(ctx context.Context, of []partition) (map[partition]int64, error)
	// offsetsAt are those of the first records from some time on. It leaves out partitions that have none.
	offsetsAt(ctx context.Context, of []partition, at time.Time) (map[partition]int64, error)
	// commits leaves out partitions without one. Given nil, it returns all of the group's.
	commits(ctx context.Context, group string, of []partition) (map[partition]commit, error)
	// recentError is what has lately gone wrong with a connection, if anything.
	recentError() error
	close()
}

// link is the client that all spouts of one cluster share.
type link struct {
	discovered bool
	open       func(group string) (brokers, error)
	users      sync.WaitGroup

	mu     sync.Mutex
	client brokers
}

func (g *Gauge) linkFor(r route) (*link, error) {
	if g.dial == nil {
		return nil, errNoCgo
	}
	id := r.identity()
	if l := g.links[id]; l != nil {
		return l, nil
	}
	discovered := 0
	for _, l := range g.links {
		if l.discovered {
			discovered++
		}
	}
	if r.discovered && discovered >= maxDiscovered {
		return nil, fmt.Errorf("topologies already name %d other lists of brokers; add these to kafka.clusters",
			maxDiscovered)
	}
	g.links[id] = &link{discovered: r.discovered, open: func(group string) (brokers, error) {
		s, err := r.settings()
		if err != nil {
			return nil, err
		}
		// All topologies share the client, so an odd name must not spoil it.
		s["group.id"] = "weir"
		if text.IsTopic(group) {
			s["group.id"] = group
		}
		return g.dial(s)
	}}
	return g.links[id], nil
}

// connect takes the group of whoever comes first. The client looks up the coordinator of its own group,
// and so needs one that Weir may describe.
func (l *link) connect(group string) (_ brokers, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.client == nil {
		l.client, err = l.open(group)
	}
	return l.client, err
}

func (l *link) close() {
	l.users.Wait()
	if l.client != nil {
		l.client.close()
	}
}
