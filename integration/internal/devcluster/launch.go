package devcluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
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
			if err := c.reaper.send(d.name); err != nil {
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
			return slices.ContainsFunc(p.nimbuses, func(d daemon) bool {
				return c.logged(d, "Accepting leadership")
			}) &&
				!slices.ContainsFunc(p.supervisors, func(d daemon) bool {
					return !c.logged(d, "Starting supervisor with id")
				}), nil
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
	// The broker listens before it answers.
	serves := func() (bool, error) { return c.logged(p.kafka, "Kafka Server started"), nil }
	if err := c.await(ctx, started, serves); err != nil {
		return fmt.Errorf("wait for Kafka: %w", err)
	}
	return nil
}

// await polls ready, and fails as soon as one of the daemons has exited.
func (c *Cluster) await(ctx context.Context, daemons []daemon, ready func() (bool, error)) error {
	return poll(ctx, func() (bool, error) {
		select {
		case <-c.reaper.done:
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
