package recording

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/config"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func record(t *testing.T, dir string, limit int64, from, to int64) *Writer {
	w := NewWriter(dir, limit)
	t.Cleanup(func() { _ = w.Close() })
	w.Configure(config.Default(), nil)
	for second := from; second < to; second++ {
		notes := make([]string, 100)
		for i := range notes {
			notes[i] = rand.Text()
		}
		check(
			t,
			w.Write(
				Frame{
					Snapshot: instrumentation.Snapshot{
						TakenAt:    time.Unix(second, 0),
						Topologies: []instrumentation.Topology{{Notes: notes}},
					},
				},
			),
		)
	}
	return w
}

func seconds(path string) (list []int64, _ error) {
	for e, err := range Read(path) {
		if err != nil {
			return list, err
		}
		list = append(list, e.Snapshot.TakenAt.Unix())
	}
	return list, nil
}

func TestTheLatestFramesAreKeptWithinTheLimit(t *testing.T) {
	const limit = 200_000
	dir := t.TempDir()
	// The first is left open, as by a crash.
	record(t, dir, limit, 0, 195)
	record(t, dir, limit, 195, 200)
	kept, err := seconds(dir)
	check(t, err)
	if len(kept) < 50 || kept[0] == 0 || kept[0]+int64(len(kept)) != 200 {
		t.Errorf("kept %v", kept)
	}
	paths, _ := list(dir)
	var size int64
	for _, path := range paths {
		info, err := os.Stat(path)
		check(t, err)
		size += info.Size()
	}
	if size > limit {
		t.Errorf("%d bytes", size)
	}
}

func TestAFileCutAnywhereGivesItsWholeFrames(t *testing.T) {
	dir := t.TempDir()
	check(t, record(t, dir, 1<<20, 0, 3).Close())
	paths, _ := list(dir)
	whole, err := os.ReadFile(paths[0])
	check(t, err)
	most := 0
	for size := 2; size < len(whole); size += 37 {
		check(t, os.WriteFile(paths[0], whole[:size], 0o600))
		got, err := seconds(dir)
		if err != nil || len(got) < most {
			t.Fatalf("cut at %d: %v, %v", size, got, err)
		}
		most = len(got)
	}
	if most < 2 {
		t.Errorf("at most %d frames", most)
	}
}

func TestTheFilesAfterADamagedOneAreRead(t *testing.T) {
	dir := t.TempDir()
	for second := range int64(3) {
		check(t, record(t, dir, 1<<20, second, second+1).Close())
	}
	paths, _ := list(dir)
	check(t, os.WriteFile(paths[1], make([]byte, 4096), 0o600))
	var got []string
	for e, err := range Read(dir) {
		if err != nil {
			got = append(got, err.Error())
		} else {
			got = append(got, e.Snapshot.TakenAt.UTC().Format(time.TimeOnly))
		}
	}
	want := []string{"00:00:00", paths[1] + ": this is not a recording of Weir's", "00:00:02"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAFullDiskIsOneMessageUntilThereIsRoom(t *testing.T) {
	dir := t.TempDir()
	w := record(t, dir, 1<<20, 0, 1)
	check(t, w.Close())
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	check(t, err)
	w.file, w.compressor = full, gzip.NewWriter(full)
	want := "cannot write to " + dir + ": no space left on device"
	if err := w.Write(Frame{}); err == nil || err.Error() != want {
		t.Errorf("got %q, want %q", err, want)
	}
	check(t, w.Write(Frame{}))
}

func TestWhatCannotBeReadIsNamed(t *testing.T) {
	for text, cause := range map[string]string{
		"hello\n": "not a recording", `{"format":"weir-recording","version":2,"entries":7}` + "\n": "of version 2",
		`{"format":"weir-recording","version":1}` + "\n{oops\n": "line 2 is damaged",
	} {
		path := filepath.Join(t.TempDir(), "file")
		check(t, os.WriteFile(path, []byte(text), 0o600))
		if _, err := seconds(path); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
	if _, err := seconds(t.TempDir()); err == nil {
		t.Error("an empty folder is a recording")
	}
}

// The file has every field of the first release, and is never made again. Most are stored under their
// names in Go, so renaming one in the configuration or the snapshot would lose it without a word.
func TestARecordingOfVersion1IsReadWhole(t *testing.T) {
	const path = "testdata/version1.jsonl"
	data, err := os.ReadFile(path)
	check(t, err)
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	check(t, decoder.Decode(&Header{}))
	check(t, decoder.Decode(&Frame{}))
	if got, err := seconds(path); err != nil || !slices.Equal(got, []int64{1704110400}) {
		t.Errorf("got %v, %v", got, err)
	}
}
