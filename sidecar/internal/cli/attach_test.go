package cli

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/weir-sidecar/weir/sidecar/api"
)

func TestAttachingGoesOnPastTheGuardsRefusalAndStopsAtAFailure(t *testing.T) {
	// Each topology is named after the reason for which it is not changed.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request api.Attach
		_ = json.NewDecoder(r.Body).Decode(&request)
		_ = printJSON(w, api.Scaled{Decision: api.Decision{Reason: request.Topology}})
	}))
	defer server.Close()
	for first, want := range map[string]struct {
		asked   int
		refused bool
	}{"restart_budget": {2, true}, "apply_failed": {1, false}} {
		done, err := attachInTurn(
			t.Context(),
			api.Client{Address: server.Listener.Addr().String()},
			api.Attach{},
			[]string{first, "steady"},
			io.Discard,
		)
		_, refused := errors.AsType[refusedError](err)
		if err == nil || refused != want.refused ||
			len(done) != want.asked {
			t.Errorf("after %s, %d were asked for: %#v", first, len(done), err)
		}
	}
}
