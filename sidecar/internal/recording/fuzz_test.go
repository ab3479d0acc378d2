package recording

import (
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The lines are packed here, or hardly any input would get past the checksum.
func FuzzRead(f *testing.F) {
	f.Add(
		`{"format": "weir-recording", "version": 1, "entries": [{"Match": "*"}]}` + "\n" + `{"snapshot": ` +
			`{"Topologies": [{"Components": [{"Executors": [{"Reading": {"Useful": 0.5}}]}]}]}, ` +
			`"decisions": {"a": {}}}` + "\n",
	)
	f.Add("{}\n")
	path := filepath.Join(f.TempDir(), "1.jsonl.gz")
	f.Fuzz(func(t *testing.T, lines string) {
		var packed bytes.Buffer
		w, _ := gzip.NewWriterLevel(&packed, gzip.NoCompression)
		_, err := w.Write([]byte(lines))
		check(t, errors.Join(err, w.Close(), os.WriteFile(path, packed.Bytes(), 0o600)))
		for entry, err := range Read(path) {
			if err != nil && !strings.HasPrefix(err.Error(), path) ||
				err == nil && (entry.Header == nil || entry.Header.Version != 1) {
				t.Errorf("got %+v, %v", entry, err)
			}
		}
	})
}
