package cli

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/weir-sidecar/weir/sidecar/api"
)

func TestEnableSendsOnlyWhatWasShownAndAgreedTo(t *testing.T) {
	shown := []api.Target{{Knob: "resubmit", Subject: "split", From: 1, To: 12}}
	for name, c := range map[string]struct{ dryRun, agrees, isSent, isRefused bool }{
		"a dry run": {dryRun: true, agrees: true},
		"declined":  {isRefused: true},
		"agreed":    {agrees: true, isSent: true, isRefused: true},
	} {
		sent := make(chan api.Enable, 1)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var request api.Enable
			_ = json.NewDecoder(r.Body).Decode(&request)
			decision := api.Decision{Reason: "manual", Targets: shown}
			if !request.DryRun {
				sent <- request
				decision = api.Decision{Reason: "outdated"}
			}
			_ = printJSON(w, api.Enabled{Scaled: api.Scaled{Decision: decision}, Preview: []string{"split gets 12."}})
		}))
		var output strings.Builder
		client := api.Client{Address: server.Listener.Addr().String()}
		_, err := enable(t.Context(), client, api.Enable{DryRun: c.dryRun}, &output, func() bool { return c.agrees })
		server.Close()
		_, isRefused := errors.AsType[refusedError](err)
		isSent := len(sent) > 0 && slices.Equal((<-sent).Targets, shown)
		if isRefused != c.isRefused || isSent != c.isSent || !strings.HasPrefix(output.String(), "split gets 12.") {
			t.Errorf("%s: sent is %v, the error %v, and the output:\n%s", name, isSent, err, &output)
		}
	}
}
