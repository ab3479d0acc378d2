package tune

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/weir-sidecar/weir/sidecar/api"
)

func TestASearchWithoutOptionsCanBeStopped(t *testing.T) {
	requests := make(chan api.SetPolicy, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request api.SetPolicy
		_ = json.NewDecoder(r.Body).Decode(&request)
		requests <- request
		_ = json.NewEncoder(w).Encode(api.Swapped{})
	}))
	defer server.Close()
	s := Search{Client: api.Client{Address: server.Listener.Addr().String()}}
	if err := s.setPolicy(t.Context(), true); err != nil {
		t.Fatal(err)
	}
	if got := <-requests; got.Options["stop"] != true {
		t.Errorf("got %+v", got)
	}
}
