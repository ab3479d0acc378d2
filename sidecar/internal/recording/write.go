package recording

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/config"
)

// parts is how many files a full recording has. The oldest goes as a whole.
const parts = 8

const emptyList = `"Topologies":[]`

// Writer appends to a recording, and keeps it within its size.
type Writer struct {
	dir    string
	limit  int64
	header Header

	file       *os.File
	compressor *gzip.Writer
}

// NewWriter returns a writer that keeps about so many bytes in a folder.
func NewWriter(dir string, limit int64) *Writer { return &Writer{dir: dir, limit: limit} }

// Configure gives the settings for the frames to come.
func (w *Writer) Configure(c config.Config, chosen map[string]Chosen) {
	next := Header{
		Format:   format,
		Version:  version,
		Interval: c.Interval,
		WarmUp:   c.WarmUp,
		Entries:  c.Topologies,
		Tenants:  c.Tenants,
		Classes:  c.Classes,
		Chosen:   chosen,
	}
	if settings, err := json.Marshal(c.Engine.Config); err == nil && c.Engine.Config != nil {
		next.Engine = &Engine{Name: c.Engine.Name, Config: settings}
	}
	if !reflect.DeepEqual(next, w.header) {
		_ = w.Close()
		w.header = next
	}
}

// Write adds a frame, which can be read at once. After an error the next starts a new file.
func (w *Writer) Write(frame Frame) error {
	err := w.write(frame)
	// Without the file's name, a lasting cause reads the same in every cycle.
	if failure, ok := errors.AsType[*os.PathError](err); ok {
		return fmt.Errorf("cannot write to %s: %w", w.dir, failure.Err)
	}
	return err
}

// write returns the first error alone, as those after it only repeat it.
func (w *Writer) write(frame Frame) error {
	topologies := frame.Snapshot.Topologies
	frame.Snapshot.Topologies = []instrumentation.Topology{}
	line, err := json.Marshal(frame)
	if err == nil && w.file == nil {
		err = w.begin()
	}
	if err != nil {
		return err
	}
	// The topologies go into their list one by one, as a large cluster's would take tens of megabytes at once.
	at := bytes.Index(line, []byte(emptyList)) + len(emptyList) - 1
	// The compressor's errors are sticky, so the final write returns them. A topology that has no JSON is left out.
	_, _ = w.compressor.Write(line[:at])
	var unwritable error
	comma := ""
	for i := range topologies {
		data, failure := json.Marshal(&topologies[i])
		unwritable = cmp.Or(unwritable, failure)
		if failure == nil {
			_, _ = io.WriteString(w.compressor, comma)
			_, _ = w.compressor.Write(data)
			comma = ","
		}
	}
	_, err = w.compressor.Write(append(line[at:], '\n'))
	err = cmp.Or(err, w.compressor.Flush())
	if info, statErr := w.file.Stat(); err != nil || statErr != nil || info.Size() >= w.limit/parts {
		return cmp.Or(err, statErr, w.Close(), unwritable)
	}
	return unwritable
}

func (w *Writer) begin() error {
	if err := os.MkdirAll(w.dir, 0o700); err != nil {
		return err
	}
	paths, err := list(w.dir)
	if err != nil {
		return err
	}
	// From the newest back, leaving room for the file to come.
	number, room := 0, w.limit-w.limit/parts
	for _, path := range slices.Backward(paths) {
		own, _ := strconv.Atoi(strings.TrimSuffix(filepath.Base(path), suffix))
		number = max(number, own)
		if info, err := os.Stat(path); err == nil {
			// Even an empty file takes a block.
			room -= max(info.Size(), 4096)
			if room < 0 {
				_ = os.Remove(path)
			}
		}
	}
	w.file, err = os.OpenFile(
		filepath.Join(w.dir, fmt.Sprintf("%010d%s", number+1, suffix)),
		os.O_CREATE|os.O_EXCL|os.O_WRONLY,
		0o600,
	)
	if err != nil {
		return err
	}
	// The default level takes twice the time, for files that are a little smaller.
	w.compressor, _ = gzip.NewWriterLevel(w.file, 3)
	err = cmp.Or(json.NewEncoder(w.compressor).Encode(w.header), w.compressor.Flush())
	if err != nil {
		// Or a full disk would collect an empty file in each cycle.
		return cmp.Or(err, os.Remove(w.file.Name()), w.Close())
	}
	return nil
}

// Close ends the present file.
func (w *Writer) Close() error {
	if w.file == nil {
		return nil
	}
	err := cmp.Or(w.compressor.Close(), w.file.Close())
	w.file, w.compressor = nil, nil
	return err
}

func list(dir string) (paths []string, _ error) {
	files, err := os.ReadDir(dir)
	for _, file := range files {
		if strings.HasSuffix(file.Name(), suffix) {
			paths = append(paths, filepath.Join(dir, file.Name()))
		}
	}
	return paths, err
}
