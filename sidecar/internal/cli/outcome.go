package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/api"
)

// outcome is how a change of one topology fared. Result and Outcome are empty unless it was sent.
type outcome struct {
	Topology string `json:"topology"`
	api.Scaled
	Result  instrumentation.Result `json:"result,omitempty"`
	Outcome string                 `json:"outcome,omitempty"`
}

// awaitDone waits for a change that was sent, prints its outcome, and returns an error unless it succeeded.
func (a *outcome) awaitDone(ctx context.Context, client api.Client, progress io.Writer) error {
	if err := a.await(ctx, client); err != nil {
		return fmt.Errorf(`the change of %s goes on, and "weir history" shows how it ends: %w`, a.Topology, err)
	}
	line(progress, "%s: [%s] %s", a.Topology, a.Result, a.Outcome)
	if a.Result != instrumentation.Done {
		return fmt.Errorf("stopped at %s, which failed", a.Topology)
	}
	return nil
}

// await polls the history. It keeps trying through a restart of the sidecar or a change of leader.
func (a *outcome) await(ctx context.Context, client api.Client) error {
	const silenceTimeout = time.Minute
	a.Result = instrumentation.Pending
	for answered, tick := time.Now(), time.Tick(time.Second); a.Result == instrumentation.Pending; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-tick:
		}
		history, err := client.History(ctx, a.Topology)
		if err != nil && time.Since(answered) > silenceTimeout {
			return err
		} else if err != nil {
			continue
		}
		i := slices.IndexFunc(history.Actions, func(action api.Action) bool {
			return action.At.Equal(a.At) && slices.Equal(action.Targets, a.Targets)
		})
		if i < 0 {
			return errors.New("the sidecar has no record of it")
		}
		answered = time.Now()
		a.Result, a.Outcome = history.Actions[i].Result, history.Actions[i].Outcome
	}
	return nil
}
