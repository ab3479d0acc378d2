package journal

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	bolt "go.etcd.io/bbolt"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

var noon = time.Date(2024, time.January, 1, 12, 0, 0, 0, time.UTC)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustOpen(t *testing.T, dir string) *Journal {
	t.Helper()
	j, err := Open(dir, nil)
	check(t, err)
	t.Cleanup(func() { _ = j.Close() })
	return j
}

// fill sets every field of the first version of the format.
func fill(t *testing.T, j *Journal) {
	grow := []instrumentation.Target{{Knob: instrumentation.Executors, Subject: "split", From: 2, To: 6}}
	sizes := state.Sizes{Executors: map[string]int{"split": 6}, Workers: 2}
	mine := state.Selection{
		Program: state.Program{Name: "mine", Digest: "ab"},
		Options: instrumentation.Options{"gain": 2.0},
	}
	j.PolicyStates["mine"] = []byte("learned\xff")
	r := j.Records.Of("wörter/1")
	*r = state.Record{
		Seen:     noon,
		Restarts: []time.Time{noon},
		Trials:   []time.Time{noon.Add(time.Second)},
		LastGood: sizes,
		Policy:   mine,
		Previous: mine,
		Choice: state.Choice{
			Policy:      &mine,
			Displaced:   "d",
			PolicyOver:  "p",
			Shadows:     []state.Selection{mine},
			ShadowsOver: "s",
		},
		Blocked: []state.BlockedAction{
			{
				At:            noon,
				Reason:        "data_skew",
				Text:          "why",
				Fingerprint:   "f",
				Tried:         grow,
				LargerMayHelp: true,
				LastsADay:     true,
				Load:          1,
				Stage:         "split",
				Throughput:    2,
				Behind:        true,
			},
		},
		Deployment: state.Deployment{
			ID:          "id",
			Sizes:       sizes,
			Resized:     noon,
			Restorable:  sizes,
			Failures:    1,
			RetryAt:     noon,
			PendingUndo: &state.PendingUndo{By: state.Undo, Reason: "data_skew", Text: "why", Targets: grow},
			Adopted: []state.Adoption{
				{At: noon, Target: grow[0], Load: 3},
			},
			ShrinkWindow: state.ShrinkWindow{
				Proposals: []state.ShrinkProposal{{At: noon, Targets: grow}},
				LastSeen:  noon,
			},
		},
	}
	for range 11 {
		add(j, r, &state.Action{
			Deployment:         "id",
			At:                 noon,
			By:                 state.Policy,
			Policy:             "ds2",
			Kind:               "trial",
			Reason:             "asked",
			Text:               "text",
			Targets:            grow,
			Drain:              time.Second,
			ExpectedThroughput: instrumentation.Known(4.0),
			ExpectedLatency:    instrumentation.Known(time.Minute),
			Accepted:           true,
			Result:             instrumentation.Done,
			Outcome:            "observed",
			OutcomeText:        "seen",
			Pause:              instrumentation.Known(time.Hour),
			Verdict:            "helped",
			VerdictText:        "much",
			Before: &health.Sample{
				End:        noon,
				Throughput: 5,
				Load:       6,
				Gauged:     true,
				Backlog:    7,
				Growth:     8,
				Wait:       9,
				Behind:     true,
				Failing:    0.5,
				TooSlow:    true,
				Busiest:    []float64{1},
				Rates:      []float64{10},
			},
		})
	}
	check(t, pause(j, "", false))
	check(t, pause(j, "other", false))
	check(t, pause(j, "third", true))
	check(t, j.Save(j.Contents))
}

func differenceFromFilled(t *testing.T, j *Journal) string {
	want := InMemory()
	fill(t, want)
	return cmp.Diff([]any{want.Records, want.PolicyStates, want.Pauses(), want.Records.LastNumber()},
		[]any{j.Records, j.PolicyStates, j.Pauses(), j.Records.LastNumber()},
		cmpopts.IgnoreFields(state.Action{}, "encoded", "encodedAt"),
		cmp.Exporter(func(reflect.Type) bool { return true }))
}

func filledFile(t *testing.T) []byte {
	dir := t.TempDir()
	j := mustOpen(t, dir)
	fill(t, j)
	// bbolt falls back on the commit before if the latest is torn, so make that the same.
	check(t, write(j.store.db, nil, j.store.sum))
	check(t, j.Close())
	data, err := os.ReadFile(filepath.Join(dir, "journal.db"))
	check(t, err)
	return data
}

func openCopy(t *testing.T, data []byte) (j *Journal, path string) {
	path = filepath.Join(t.TempDir(), "journal.db")
	check(t, os.WriteFile(path, data, 0o600))
	return mustOpen(t, filepath.Dir(path)), path
}

func TestWhatIsSavedIsReadBack(t *testing.T) {
	if j, _ := openCopy(t, filledFile(t)); differenceFromFilled(t, j) != "" {
		t.Error(differenceFromFilled(t, j))
	}
}

// The file was written by fill when the format was made, and is never made again.
func TestAJournalOfVersion1OpensWhole(t *testing.T) {
	packed, err := os.ReadFile("testdata/version1.db.gz")
	check(t, err)
	file, err := gzip.NewReader(bytes.NewReader(packed))
	check(t, err)
	data, err := io.ReadAll(file)
	check(t, err)
	j, _ := openCopy(t, data)
	check(t, j.Save(j.Contents))
	if differenceFromFilled(t, j) != "" {
		t.Error(differenceFromFilled(t, j))
	}
}

func wantRefusedAndUntouched(t *testing.T, j *Journal, path string, data []byte, cause string) {
	t.Helper()
	j.Records.Of("new")
	err := j.Save(j.Contents)
	if err == nil || !strings.Contains(err.Error(), cause) || pause(j, "", false) == nil || !j.Pauses().All {
		t.Errorf("got %v, want %q", err, cause)
	}
	if after, _ := os.ReadFile(path); !bytes.Equal(after, data) {
		t.Error("the file was changed")
	}
}

func TestDamageIsNoticedOrHarmlessAndNothingIsDestroyed(t *testing.T) {
	whole, random := filledFile(t), rand.New(rand.NewPCG(1, 2))
	cases := [][]byte{
		{},
		[]byte("not a database"),
		whole[:4096],
		whole[:5*4096],
		bytes.ReplaceAll(whole, []byte("helped"), []byte("kelped")),
	}
	certain := len(cases)
	for page := 0; page < len(whole); page += 4096 {
		zeroed := bytes.Clone(whole)
		clear(zeroed[page : page+4096])
		cases = append(cases, zeroed)
		for range 8 {
			flipped := bytes.Clone(whole)
			flipped[page+random.IntN(64)] ^= 1 << random.IntN(8)
			cases = append(cases, flipped)
		}
	}
	for i, data := range cases {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			if j, path := openCopy(t, data); j.unusable != nil || i < certain {
				wantRefusedAndUntouched(t, j, path, data, "is damaged")
			} else if diff := differenceFromFilled(t, j); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestANewerFormatIsLeftAlone(t *testing.T) {
	j, path := openCopy(t, filledFile(t))
	check(t, j.Save(j.Contents))
	check(
		t,
		j.store.db.Update(
			func(tx *bolt.Tx) error { return tx.Bucket([]byte(aboutBucket)).Put([]byte(versionKey), []byte("2")) },
		),
	)
	data, err := os.ReadFile(path)
	check(t, err)
	j, path = openCopy(t, data)
	wantRefusedAndUntouched(t, j, path, data, "is of version 2")
}

func TestARemovedFileIsNotWrittenInVain(t *testing.T) {
	j, path := openCopy(t, filledFile(t))
	check(t, j.Save(j.Contents))
	check(t, os.Remove(path))
	wantRefusedAndUntouched(t, j, path, nil, "removed")
}

func TestOneProcessAtATimeHasTheFolder(t *testing.T) {
	dir := t.TempDir()
	first := mustOpen(t, dir)
	if _, err := Open(dir, nil); err == nil || !strings.Contains(err.Error(), "another sidecar") {
		t.Errorf("got %v", err)
	}
	check(t, first.Close())
	check(t, mustOpen(t, dir).Save(emptyContents()))
}

func TestItsSizeIsBounded(t *testing.T) {
	dir := t.TempDir()
	j, text := mustOpen(t, dir), strings.Repeat("x", 40_000)
	for round := range 6 {
		for i := range 150 {
			for name, a := range map[string]*state.Action{"terse": {}, fmt.Sprint("wordy", i%5): {Text: text}} {
				j.Records.Of(name).Seen = noon
				add(j, j.Records.Of(name), a)
			}
		}
		check(t, j.Save(j.Contents))
		j.Records.Prune(noon)
		check(t, j.Save(j.Contents))
		if round == 0 && len(j.Records.Of("terse").Actions) != state.MaxActions {
			t.Errorf("%d actions are kept", len(j.Records.Of("terse").Actions))
		}
	}
	stored := 0
	for _, value := range j.store.values {
		stored += len(value)
	}
	if stored < state.MaxActionBytes/2 || stored > state.MaxActionBytes+6*len(text) {
		t.Errorf("%d bytes are stored", stored)
	}
	j.Records.Prune(noon.Add(state.Retention + time.Hour))
	check(t, j.Save(j.Contents))
	if len(j.store.values) != 1 {
		t.Errorf("%d entries are left", len(j.store.values))
	}
}

func pause(j *Journal, name string, byTenant bool) error {
	write := j.EditPauses(
		func(p state.Pauses) state.Pauses { return p.With(state.PauseEdit{Topology: name, ByTenant: byTenant}) },
	)
	<-write.done
	return write.err
}

func add(j *Journal, r *state.Record, a *state.Action) {
	a.Number = j.Records.LastNumber() + 1
	r.Actions = append(r.Actions, a)
}
