package cli

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/api"
)

// turnTimeout bounds the wait for a topology's turn.
const turnTimeout = 10 * time.Minute

// askInTurn asks for a change again each second, for as long as it is refused for one of the temporary reasons.
func askInTurn(
	ctx context.Context, topology string, ask func() (api.Scaled, error), progress io.Writer,
	temporary ...plugins.Reason,
) (api.Scaled, error) {
	shown := ""
	for deadline, tick := time.Now().Add(turnTimeout), time.Tick(time.Second); ; {
		answer, err := ask()
		if err != nil || !slices.Contains(temporary, plugins.Reason(answer.Reason)) || time.Now().After(deadline) {
			return answer, err
		}
		if answer.Reason != shown {
			shown = answer.Reason
			line(progress, "%s: Waiting. %s", topology, answer.Text)
		}
		select {
		case <-ctx.Done():
			return answer, ctx.Err()
		case <-tick:
		}
	}
}
