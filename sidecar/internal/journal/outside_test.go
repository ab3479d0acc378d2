package journal

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

type mapStore map[string][]byte

func (s mapStore) Load(context.Context) (map[string][]byte, error) { return s, nil }

func (s mapStore) Write(_ context.Context, changes map[string][]byte) error {
	maps.Copy(s, changes)
	return nil
}

// The file has every field of the first release, as a coordinator or an embedder holds them. It is never made again.
func releasedStore(t *testing.T) mapStore {
	data, err := os.ReadFile("testdata/version1-store.json")
	check(t, err)
	var entries map[string]json.RawMessage
	check(t, json.Unmarshal(data, &entries))
	store := mapStore{}
	for key, value := range entries {
		store[key] = value
	}
	return store
}

func TestAStoreOfVersion1OpensWhole(t *testing.T) {
	store := releasedStore(t)
	for key, into := range map[string]any{
		"pauses":                          &state.Pauses{},
		"topology/job":                    &state.Record{},
		"action/00000000000000000001/job": &state.Action{},
	} {
		decoder := json.NewDecoder(bytes.NewReader(store[key]))
		decoder.DisallowUnknownFields()
		check(t, decoder.Decode(into))
	}
	j, err := OpenShared(t.TempDir(), store)
	check(t, err)
	check(t, j.Save(j.Contents))
	r := j.Records.Of("job")
	if len(j.foreign) > 0 || j.ClockAhead != time.Minute || string(j.PolicyStates["mine"]) != "7" ||
		len(j.Pauses().Unshared) != 1 || len(r.Actions) != 1 || len(r.Adjustments) != 1 ||
		r.Choice.Goal.Throughput != 0.5 ||
		!r.Deployment.Desired[0].Grant.Reserved {
		t.Errorf("got %+v, with %+v", j, r)
	}
}

func TestAStoreOfANewerVersionIsRefused(t *testing.T) {
	store := releasedStore(t)
	store[versionKey] = []byte("2")
	_, err := OpenShared(t.TempDir(), store)
	if err == nil || !strings.Contains(err.Error(), `of version "2", and this Weir reads version 1`) {
		t.Errorf("got %v", err)
	}
}
