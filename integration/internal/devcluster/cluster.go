// Package devcluster runs the local cluster of the exported package of that name, and lets tests
// secure, spread and break it.
package devcluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/integration/internal/site"
)

var (
	// ErrInvalid marks a fault in what the caller asked for.
	ErrInvalid = errors.New("invalid input")
	// ErrUp is returned by Start when the folder already holds a running cluster.
	ErrUp = errors.New("a cluster is already up")
	// ErrNotUp is returned by Attach and Down when the folder holds no running cluster.
	ErrNotUp = errors.New("no cluster is up")
)

// Options describe the cluster to start. The zero value is usable from an installed binary.
type Options struct {
	// Dir holds the cluster's settings, data and logs. It must be empty or have held a cluster
	// before. The default is a temporary folder that Stop removes.
	Dir string
	// JarDir holds Weir's jars. The default is ../lib/weir, seen from the executable's folder.
	JarDir string
	// Settings are added to every daemon's storm.yaml. Addresses, ports, folders and transports
	// are the cluster's own, and are refused.
	Settings map[string]any
	// NoProbe leaves Weir's probe out.
	NoProbe bool
	// Scheduler installs Weir's scheduler in Nimbus.
	Scheduler bool
	// Stock keeps Storm's own timers. By default they are shortened to a second or two.
	Stock bool
	// Kafka adds a broker.
	Kafka bool
	// SecuredKafka, unless nil, gives the broker a second listener, with SASL over TLS. It holds
	// that listener's settings, such as ssl.keystore.location.
	SecuredKafka map[string]string
	// Progress receives a line for each slow step. The default discards them.
	Progress io.Writer
	// Site is for Weir's own tests.
	Site *site.Site
}

// Cluster is a running cluster.
type Cluster struct {
	// Nimbus is the HOST:PORT of Nimbus's Thrift service.
	Nimbus string
	// ProbeSocket is the Unix socket at which probes look for a sidecar; empty with NoProbe.
	ProbeSocket string
	// Kafka and SecuredKafka are the HOST:PORT of the broker's listeners, if it has them.
	Kafka, SecuredKafka string
	// ZooKeeper is its HOST:PORT. It is empty in a cluster that another program started.
	ZooKeeper string
	// Dir is the cluster's folder.
	Dir string

	site   *site.Site
	state  state
	reaper *reaper // nil if another process started the cluster
}

// Start boots a cluster and returns once it accepts topologies. ctx bounds the start alone: the
// cluster then runs until Stop, or until this process ends unless Detach is called. A failed Start
// leaves no process behind.
func Start(ctx context.Context, opts Options) (*Cluster, error) {
	if opts.Progress == nil {
		opts.Progress = io.Discard
	}
	if runtime.GOOS != "linux" {
		return nil, fmt.Errorf("the local cluster needs Linux, not %s", runtime.GOOS)
	}
	if err := checkSettings(opts.Settings); err != nil {
		return nil, err
	}
	layout := cmp.Or(opts.Site, &site.Site{})
	java, err := findTools(cmp.Or(layout.JavaHome, os.Getenv("JAVA_HOME")))
	if err != nil {
		return nil, err
	}
	jars, err := weirJars(opts)
	if err != nil {
		return nil, err
	}

	c := &Cluster{site: opts.Site, state: state{Format: stateFormat, ID: rand.Text(), Java: java}}
	if opts.Dir == "" {
		if opts.Dir, err = os.MkdirTemp("", "weir-cluster-"); err != nil {
			return nil, err
		}
		c.state.Temporary = append(c.state.Temporary, opts.Dir)
	}
	if c.Dir, err = filepath.Abs(opts.Dir); err != nil {
		return nil, err
	}
	unlock, err := claim(c.Dir)
	if err != nil {
		return nil, errors.Join(err, c.state.removeTemporary())
	}
	defer unlock()
	if err := c.boot(ctx, opts, jars); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

func (c *Cluster) boot(ctx context.Context, opts Options, jars []string) error {
	storm, err := stormAt(cmp.Or(c.site, &site.Site{}).Version).fetch(ctx, opts.Progress)
	if err != nil {
		return err
	}
	base, err := freePorts()
	if err != nil {
		return err
	}
	p := newPlan(base, c.site)
	c.Nimbus = p.nimbuses[0].address.String()
	c.ZooKeeper = p.zookeeper.address.String()
	if c.site != nil {
		c.ProbeSocket = c.site.ProbeSocket
	} else if !opts.NoProbe {
		if err := c.placeProbeSocket(); err != nil {
			return err
		}
	}
	if err := c.writeHomes(storm, jars); err != nil {
		return fmt.Errorf("lay out Storm in %s: %w", c.Dir, err)
	}
	if err := c.writeDaemons(p, opts); err != nil {
		return fmt.Errorf("write the daemons' settings in %s: %w", c.Dir, err)
	}
	daemons := slices.Concat(p.nimbuses, p.supervisors)
	if opts.Kafka {
		if err := c.writeKafka(ctx, p, opts); err != nil {
			return err
		}
		daemons = append(daemons, p.kafka)
	}

	fmt.Fprintf(opts.Progress, "Starting ZooKeeper, Nimbus and %d supervisors in %s\n", len(p.supervisors), c.Dir)
	if c.reaper, err = startReaper(c.Dir, c.state.ID); err != nil {
		return err
	}
	c.state.Session = c.reaper.session
	c.state.Nimbus = c.Nimbus
	c.state.ProbeSocket = c.ProbeSocket
	c.state.Kafka, c.state.SecuredKafka = c.Kafka, c.SecuredKafka
	if err := c.state.save(c.Dir); err != nil {
		return err
	}
	if err := c.launch(ctx, p, daemons); err != nil {
		return err
	}
	if err := c.CheckConfined(); err != nil && c.site == nil {
		return err
	}
	c.state.Ready = true
	return c.state.save(c.Dir)
}

// Attach returns the cluster that is running in dir, or ErrNotUp.
func Attach(dir string) (*Cluster, error) {
	c, err := recorded(dir)
	if err != nil {
		return nil, err
	}
	switch up, err := c.state.Session.alive(); {
	case err != nil:
		return nil, err
	case !up:
		return nil, fmt.Errorf("%w in %s", ErrNotUp, c.Dir)
	case !c.state.Ready:
		return nil, fmt.Errorf("the cluster in %s is still starting", c.Dir)
	}
	return c, nil
}

// Down stops whatever is left of the cluster in dir. It returns ErrNotUp if nothing was running.
func Down(dir string) error {
	c, err := recorded(dir)
	if err != nil {
		return err
	}
	up, err := c.state.Session.alive()
	if err != nil {
		return err
	}
	if err := c.Stop(); err != nil {
		return err
	}
	if !up {
		return fmt.Errorf("%w in %s", ErrNotUp, c.Dir)
	}
	return nil
}

// recorded returns the cluster that dir's state file describes, running or not.
func recorded(dir string) (*Cluster, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	s, err := loadState(dir)
	if err != nil {
		return nil, err
	}
	return &Cluster{
		Nimbus:       s.Nimbus,
		ProbeSocket:  s.ProbeSocket,
		Kafka:        s.Kafka,
		SecuredKafka: s.SecuredKafka,
		Dir:          dir,
		state:        s,
	}, nil
}

// Detach lets the cluster outlive this process. Attach and Down find it again by its folder.
func (c *Cluster) Detach() error {
	if c.reaper == nil {
		return nil
	}
	return c.reaper.send("stay")
}

// Stop ends every process of the cluster, workers included, and returns once they are gone. Logs
// stay in the folder given as Options.Dir. It may be called more than once.
func (c *Cluster) Stop() error {
	if err := c.state.Session.kill(); err != nil {
		return err
	}
	if c.reaper != nil {
		<-c.reaper.done
	}
	return errors.Join(c.state.forget(c.Dir), c.state.removeTemporary())
}

// poll calls done until it reports true or fails, or ctx ends.
func poll(ctx context.Context, done func() (bool, error)) error {
	tick := time.NewTicker(100 * time.Millisecond)
	defer tick.Stop()
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-tick.C:
		}
	}
}

// inputError is an ErrInvalid that prints only its cause.
type inputError struct{ error }

func (inputError) Is(target error) bool { return target == ErrInvalid }

func invalidf(format string, args ...any) error { return inputError{fmt.Errorf(format, args...)} }
