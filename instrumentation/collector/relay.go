package collector

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"sync"
	"time"

	"github.com/sourcegraph/conc/pool"
	"google.golang.org/protobuf/proto"

	"github.com/weir-sidecar/weir/instrumentation/collector/internal/probewire"
)

const (
	// maxRelayed leaves room for what is said about a report.
	maxRelayed = 2 * maxFrame
	maxOrder   = 2 * maxCommand
	// linkTimeout is how long either end waits for the other.
	linkTimeout = 2 * staleAfter
)

// host is another collector, which relays to this one.
type host struct{ machine *probewire.Machine }

func (h *host) machineID() string {
	if h == nil {
		return ThisMachine
	}
	return h.machine.Id
}

// Forward sends this host's reports to the collector that calls Receive at the link's other end,
// and passes that one's commands on. It closes the link, and returns why it ended.
func (c *Collector) Forward(ctx context.Context, link net.Conn, every time.Duration) error {
	r := &relay{collector: c, link: link, machine: c.kernelID(), sent: map[*feed]sentFeed{}}
	tasks := pool.New().WithContext(ctx).WithCancelOnError().WithFirstError()
	tasks.Go(func(context.Context) error { return r.forwardCommands() })
	tasks.Go(func(ctx context.Context) error {
		context.AfterFunc(ctx, func() { _ = link.Close() })
		for tick := time.Tick(every); ; {
			if err := r.sendRound(); err != nil {
				return err
			}
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-tick:
			case <-c.urgent:
			}
		}
	})
	return tasks.Wait()
}

type relay struct {
	collector *Collector
	link      net.Conn
	machine   string
	lastID    uint64
	// sent is guarded by the collector's lock.
	sent map[*feed]sentFeed
}

type sentFeed struct {
	id     uint64
	report *probewire.Report
}

type update struct {
	id    uint64
	owner Owner
	received
}

// pendingUpdates starts a feed with its baseline, so that a new leader has readings at once.
func (r *relay) pendingUpdates() (updates []update) {
	c := r.collector
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(r.sent, func(f *feed, was sentFeed) bool {
		_, alive := c.feeds[f]
		if !alive {
			updates = append(updates, update{id: was.id})
		}
		return !alive
	})
	for f := range c.feeds {
		if f.via != nil {
			continue
		}
		was, known := r.sent[f]
		if !known {
			r.lastID++
			was = sentFeed{r.lastID, f.baseline.report}
			updates = append(updates, update{was.id, f.owner, f.baseline})
		}
		if was.report != f.latest.report {
			updates = append(updates, update{was.id, f.owner, f.latest})
		}
		r.sent[f] = sentFeed{was.id, f.latest.report}
	}
	return updates
}

func (r *relay) sendRound() (err error) {
	_ = r.link.SetWriteDeadline(time.Now().Add(linkTimeout))
	out := bufio.NewWriterSize(r.link, 16<<10)
	send := func(message *probewire.Relayed) {
		body, failure := proto.Marshal(message)
		_, _ = out.Write(framed(body))
		err = errors.Join(err, failure)
	}
	for _, u := range r.pendingUpdates() {
		message := &probewire.Relayed{Feed: u.id}
		if u.report != nil {
			message.Age = int64(time.Since(u.at))
			message.User = u.owner.User
			message.Privileged = u.owner.Privileged
			if message.Report, err = proto.Marshal(u.report); err != nil {
				return err
			}
		}
		send(message)
	}
	send(&probewire.Relayed{Machine: r.collector.readMachine(r.machine)})
	return errors.Join(err, out.Flush())
}

func (r *relay) forwardCommands() error {
	var buffer bytes.Buffer
	for {
		order := &probewire.Order{}
		if err := readMessage(r.link, &buffer, maxOrder, order); err != nil {
			return err
		}
		if f := r.feed(order.Feed); f != nil {
			// The leader sees a failure in the worker's later reports.
			_ = f.command(order.Command)
		}
	}
}

func (r *relay) feed(id uint64) *feed {
	r.collector.mu.Lock()
	defer r.collector.mu.Unlock()
	for f, was := range r.sent {
		if was.id == id {
			return f
		}
	}
	return nil
}

func readMessage(r io.Reader, buffer *bytes.Buffer, limit uint32, into proto.Message) error {
	body, err := readFrame(r, buffer, limit)
	if err != nil {
		return err
	}
	return proto.Unmarshal(body, into)
}

// Receive takes in what another host's collector forwards, and calls heard after each round of it.
// It closes the link and returns why it ended, and that host's workers are then unknown.
func (c *Collector) Receive(ctx context.Context, link net.Conn, heard func()) error {
	defer link.Close()
	defer context.AfterFunc(ctx, func() { _ = link.Close() })()
	from := &host{machine: &probewire.Machine{Id: link.RemoteAddr().String()}}
	feeds := map[uint64]*feed{}
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.hosts, from)
		maps.DeleteFunc(c.feeds, func(f *feed, _ struct{}) bool { return f.via == from })
	}()
	var buffer bytes.Buffer
	var ordering sync.Mutex
	for reader, own := bufio.NewReaderSize(link, 16<<10), c.kernelID(); ; {
		message := &probewire.Relayed{}
		_ = link.SetReadDeadline(time.Now().Add(linkTimeout))
		if err := readMessage(reader, &buffer, maxRelayed, message); err != nil {
			return err
		}
		id := message.Feed
		switch {
		case message.Machine != nil:
			c.noteMachine(from, message.Machine, own)
			heard()
		case len(message.Report) == 0:
			c.forget(feeds[id])
			delete(feeds, id)
		default:
			report, err := decodeReport(message.Report)
			if err != nil {
				// A newer collector may allow more, so skip this report and keep the link for its other workers.
				c.refuse(fmt.Errorf("relayed from %s: %w", link.RemoteAddr(), err))
				continue
			}
			if feeds[id] == nil {
				feeds[id] = &feed{
					owner: Owner{message.User, message.Privileged},
					via:   from,
					command: func(command []byte) error {
						ordering.Lock()
						defer ordering.Unlock()
						order, _ := proto.Marshal(&probewire.Order{Feed: id, Command: command})
						return sendFrame(link, order)
					},
				}
			}
			c.record(feeds[id], report, time.Now().Add(-max(0, time.Duration(message.Age))))
		}
	}
}

func (c *Collector) noteMachine(h *host, machine *probewire.Machine, own string) {
	if machine.Id == own {
		machine.Id = ThisMachine
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	h.machine, c.hosts[h] = machine, struct{}{}
}
