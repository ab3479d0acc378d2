package sidecar

import (
	"context"
	"sync"
	"time"

	"github.com/weir-sidecar/weir/sidecar/api"
)

// stepped is a running sidecar on virtual time, whose cycles the test starts.
type stepped struct {
	api.Client
	sidecar *Sidecar
	stop    func()
}

func startStepped(t fatal, options Options) *stepped {
	options.Config.Listen = "127.0.0.1:0"
	s, err := New(options)
	check(t, err)
	check(t, s.openState())
	server, err := s.listen()
	check(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	check(t, s.startPolicies(ctx))
	var tasks sync.WaitGroup
	tasks.Go(func() { _ = server.serve(ctx) })
	tasks.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case command := <-s.commands:
				s.look.began = time.Now().Add(time.Second / 2)
				command(ctx)
			}
		}
	})
	client, err := api.Locate(options.Config.Listen, options.Config.StateDir)
	check(t, err)
	return &stepped{client, s, sync.OnceFunc(func() {
		cancel()
		tasks.Wait()
		server.close()
		s.stop()
	})}
}

func (s *stepped) cycle() error {
	_, err := inLoop(context.Background(), s.sidecar, func(ctx context.Context) (any, error) { return nil, s.sidecar.cycle(ctx) })
	return err
}
