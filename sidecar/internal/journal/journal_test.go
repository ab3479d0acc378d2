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

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/sidecar/internal/guard"
	"github.com/weir-sidecar/weir/sidecar/internal/judge"
	"github.com/weir-sidecar/weir/sidecar/internal/roster"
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
	grow := []in.Target{{Knob: in.Executors, Subject: "split", From: 2, To: 6}}
	sizes := Sizes{map[string]int{"split": 6}, 2}
	mine := roster.Selection{Program: roster.Program{Name: "mine", Digest: "ab"}, Options: in.Options{"gain": 2.0}}
	j.States["mine"] = []byte("learned\xff")
	r := j.Record("wörter/1")
	*r = Record{
		Seen: noon, Restarts: []time.Time{noon}, Trials: []time.Time{noon.Add(time.Second)}, LastGood: sizes, Policy: mine, Previous: mine,
		Choice:  roster.Choice{Policy: &mine, Displaced: "d", PolicyOver: "p", Shadows: []roster.Selection{mine}, ShadowsOver: "s"},
		Lessons: []judge.Lesson{{At: noon, Reason: "data_skew", Text: "why", Fingerprint: "f", Tried: grow, LargerMayHelp: true, OfRoom: true, Load: 1, Stage: "split", Throughput: 2, Behind: true}},
		Deployment: Deployment{
			ID: "id", Sizes: sizes, Resized: noon, Restorable: sizes, Failures: 1, RetryAt: noon, Owed: &Owed{guard.Undo, "data_skew", "why", grow},
			Adopted: []guard.Adoption{{At: noon, Target: grow[0], Load: 3}}, Wishes: guard.Wishes{Run: []guard.Wish{{At: noon, Targets: grow}}, Last: noon},
		},
	}
	for range 11 {
		j.Add(r, &Action{
			Deployment: "id", At: noon, By: guard.Policy, Policy: "ds2", Kind: "trial", Reason: "asked", Text: "text", Targets: grow, Drain: time.Second,
			ExpectedThroughput: in.Known(4.0), ExpectedLatency: in.Known(time.Minute), Accepted: true, Result: in.Done, Outcome: "observed", OutcomeText: "seen",
			Pause: in.Known(time.Hour), Verdict: "helped", VerdictText: "much",
			Before: &health.Sample{End: noon, Throughput: 5, Load: 6, Gauged: true, Backlog: 7, Growth: 8, Wait: 9, Behind: true, Failing: 0.5, TooSlow: true, Busiest: []float64{1}, Rates: []float64{10}},
		})
	}
	check(t, pause(j, "", false))
	check(t, pause(j, "other", false))
	check(t, pause(j, "third", true))
	check(t, j.Save())
}

func differenceFromFilled(t *testing.T, j *Journal) string {
	want := InMemory()
	fill(t, want)
	return cmp.Diff([]any{want.Records, want.States, want.Pauses(), want.last}, []any{j.Records, j.States, j.Pauses(), j.last},
		cmpopts.IgnoreFields(Action{}, "sealed"), cmp.Exporter(func(reflect.Type) bool { return true }))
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
	if check(t, j.Save()); differenceFromFilled(t, j) != "" {
		t.Error(differenceFromFilled(t, j))
	}
}

func wantRefusedAndUntouched(t *testing.T, j *Journal, path string, data []byte, cause string) {
	t.Helper()
	j.Record("new")
	if err := j.Save(); err == nil || !strings.Contains(err.Error(), cause) || pause(j, "", false) == nil || !j.Pauses().All {
		t.Errorf("got %v, want %q", err, cause)
	}
	if after, _ := os.ReadFile(path); !bytes.Equal(after, data) {
		t.Error("the file was changed")
	}
}

func TestDamageIsNoticedOrHarmlessAndNothingIsDestroyed(t *testing.T) {
	whole, random := filledFile(t), rand.New(rand.NewPCG(1, 2))
	cases := [][]byte{{}, []byte("not a database"), whole[:4096], whole[:5*4096], bytes.ReplaceAll(whole, []byte("helped"), []byte("kelped"))}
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
	check(t, j.Save())
	check(t, j.store.db.Update(func(tx *bolt.Tx) error { return tx.Bucket([]byte(aboutBucket)).Put([]byte(versionKey), []byte("2")) }))
	data, err := os.ReadFile(path)
	check(t, err)
	j, path = openCopy(t, data)
	wantRefusedAndUntouched(t, j, path, data, "is of version 2")
}

func TestARemovedFileIsNotWrittenInVain(t *testing.T) {
	j, path := openCopy(t, filledFile(t))
	check(t, j.Save())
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
	check(t, mustOpen(t, dir).Save())
}

func TestItsSizeIsBounded(t *testing.T) {
	dir := t.TempDir()
	j, text := mustOpen(t, dir), strings.Repeat("x", 40_000)
	for round := range 6 {
		for i := range 150 {
			for name, a := range map[string]*Action{"terse": {}, fmt.Sprint("wordy", i%5): {Text: text}} {
				j.Record(name).Seen = noon
				j.Add(j.Record(name), a)
			}
		}
		check(t, j.Save())
		j.Prune(noon)
		if check(t, j.Save()); round == 0 && len(j.Record("terse").Actions) != actionsKept {
			t.Errorf("%d actions are kept", len(j.Record("terse").Actions))
		}
	}
	stored := 0
	for _, value := range j.store.values {
		stored += len(value)
	}
	if stored < actionBytes/2 || stored > actionBytes+6*len(text) {
		t.Errorf("%d bytes are stored", stored)
	}
	j.Prune(noon.Add(namesKept + time.Hour))
	if check(t, j.Save()); len(j.store.values) != 1 {
		t.Errorf("%d entries are left", len(j.store.values))
	}
}

func pause(j *Journal, name string, byTenant bool) error {
	write := j.EditPauses(func(p Pauses) Pauses { return p.With(PauseEdit{Topology: name, ByTenant: byTenant}) })
	<-write.done
	return write.err
}
