package cli

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/api"
)

func TestAChangeIsAskedForAgainOnlyWhileItsRefusalIsTemporary(t *testing.T) {
	for _, c := range []struct {
		refusal       plugins.Reason
		lasts, waited time.Duration
		sent          bool
	}{
		{refusal: plugins.Settling, lasts: 30 * time.Second, waited: 30 * time.Second, sent: true},
		{refusal: plugins.Settling, lasts: time.Hour, waited: turnTimeout + time.Second},
		{refusal: plugins.NoRoom, lasts: time.Hour},
	} {
		synctest.Test(t, func(t *testing.T) {
			began, progress := time.Now(), &strings.Builder{}
			ask := func() (api.Scaled, error) {
				if time.Since(began) >= c.lasts {
					return api.Scaled{Sent: true}, nil
				}
				return api.Scaled{Decision: api.Decision{Reason: string(c.refusal), Text: "Not now."}}, nil
			}
			answer, err := askInTurn(t.Context(), "job", ask, progress, plugins.Settling)
			toldOnce := progress.String() == "job: Waiting. Not now.\n"
			if err != nil || answer.Sent != c.sent || time.Since(began) != c.waited || toldOnce != (c.waited > 0) {
				t.Errorf("%+v: got %+v and %v after %s, with %q", c, answer, err, time.Since(began), progress)
			}
		})
	}
}
