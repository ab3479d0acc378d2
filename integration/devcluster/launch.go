package devcluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// startTimeout is generous because a loaded machine starts JVMs many times more slowly.
const startTimeout = 3 * time.Minute

// launch starts ZooKeeper and then the other daemons, and waits until Nimbus leads and has heard from every supervisor.
func (c *Cluster) launch(ctx context.Context, p plan, others []daemon) error {
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout,
		fmt.Errorf("not ready after %s; the logs are in %s", startTimeout, c.Dir))
	defer cancel()

	var started []daemon
	for _, group := range [][]daemon{{p.zookeeper}, others} {
		for _, d := range group {
			if err := c.keeper.order(d.name); err != nil {
				return err
			}
		}
		started = append(started, group...)
		for _, d := range group {
			if err := c.await(ctx, started, func() (bool, error) { return c.listening(d) }); err != nil {
				return fmt.Errorf("start the cluster: %w", err)
			}
		}
	}
	err := c.await(ctx, started, func() (bool, error) {
		if c.site != nil {
			// Its Nimbus may not answer a stranger.
			return slices.ContainsFunc(p.nimbuses, func(d daemon) bool { return c.logged(d, "Accepting leadership") }) &&
				!slices.ContainsFunc(p.supervisors, func(d daemon) bool { return !c.logged(d, "Starting supervisor with id") }), nil
		}
		// Nimbus answers with errors until it is elected.
		info, err := clusterInfo(ctx, c.Nimbus)
		return err == nil && info.hasLeader && info.supervisors == len(p.supervisors), nil
	})
	if err != nil {
		return fmt.Errorf("wait for the supervisors to join Nimbus: %w", err)
	}
	if c.Kafka == "" {
		return nil
	}
	if err := c.await(ctx, started, func() (bool, error) { return c.kafkaServes(p.kafka), nil }); err != nil {
		return fmt.Errorf("wait for Kafka: %w", err)
	}
	return nil
}

// await polls ready, and fails as soon as one of the daemons has exited.
func (c *Cluster) await(ctx context.Context, daemons []daemon, ready func() (bool, error)) error {
	return poll(ctx, func() (bool, error) {
		select {
		case <-c.keeper.done:
			return false, errors.New("it was stopped from outside")
		default:
		}
		for _, d := range daemons {
			if status, err := os.ReadFile(filepath.Join(c.Dir, d.name, "exited")); err == nil {
				path := filepath.Join(c.Dir, d.name, "daemon.log")
				log, _ := os.ReadFile(path) // the exit is worth reporting even without its log
				return false, fmt.Errorf("%s exited with status %s; %s ends:\n%s",
					d.name, strings.TrimSpace(string(status)), path, excerpt(string(log)))
			}
		}
		return ready()
	})
}

// listening looks at the cluster's own sockets rather than dialling, which a stranger on the same
// port could answer.
func (c *Cluster) listening(d daemon) (bool, error) {
	if c.site != nil && d.name != "zookeeper" {
		return true, nil
	}
	listeners, err := c.Listeners()
	return slices.ContainsFunc(listeners, func(l Listener) bool { return l.Address == d.address }), err
}

func (c *Cluster) logged(d daemon, text string) bool {
	log, _ := os.ReadFile(filepath.Join(c.Dir, d.name, "daemon.log"))
	return strings.Contains(string(log), text)
}

// KillDaemon ends one by the name of its folder, such as "nimbus", "zookeeper" or "supervisor-1".
// It needs a cluster that this program started and has not detached.
func (c *Cluster) KillDaemon(ctx context.Context, name string) error {
	members, err := c.state.Session.members()
	dir := filepath.Join(c.Dir, name)
	i := slices.IndexFunc(members, func(p process) bool {
		return slices.Contains(p.list("cmdline"), "-Djava.io.tmpdir="+filepath.Join(dir, "tmp"))
	})
	if c.keeper == nil || i < 0 {
		return errors.Join(fmt.Errorf("%s is not this program's, or is not running", name), err)
	}
	if err := syscall.Kill(members[i].pid, syscall.SIGKILL); err != nil {
		return err
	}
	return poll(ctx, func() (bool, error) { return os.Remove(filepath.Join(dir, "exited")) == nil, nil })
}

// StartDaemon starts one that KillDaemon has ended, and does not wait for it.
func (c *Cluster) StartDaemon(name string) error {
	if c.keeper == nil {
		return fmt.Errorf("%s is not this program's", name)
	}
	return c.keeper.order(name)
}

// RestartNimbus kills Nimbus, starts it again, and returns once it leads.
func (c *Cluster) RestartNimbus(ctx context.Context) error {
	nimbus := daemon{name: "nimbus"}
	err := c.KillDaemon(ctx, nimbus.name)
	if err == nil {
		err = c.StartDaemon(nimbus.name)
	}
	if err == nil {
		err = c.await(ctx, []daemon{nimbus}, func() (bool, error) {
			info, err := clusterInfo(ctx, c.Nimbus)
			return err == nil && info.hasLeader, nil
		})
	}
	if err != nil {
		return fmt.Errorf("restart Nimbus: %w", err)
	}
	return nil
}
