package timeline

import (
	"compress/gzip"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/weir-sidecar/weir/sidecar/api"
)

// MaxFileBytes bounds the file, and what it unpacks to. That is enough for about 10,000 topologies.
const MaxFileBytes = 256 << 20

// Path returns that of the charts' file in a state directory. It is a series of entries in
// gob, under gzip, whose checksum shows any damage.
func Path(stateDir string) string { return filepath.Join(stateDir, "charts.gz") }

type entry struct {
	ID   string
	Past past
}

// Load takes the charts from a file. After an error they are as they were.
func (c *Charts) Load(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	lines, err := readLines(file)
	if err != nil {
		return fmt.Errorf("%s is damaged: %w", path, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lines = lines
	return nil
}

func readLines(r io.Reader) (map[string]*Line, error) {
	unpacked, err := gzip.NewReader(r)
	if err != nil {
		return nil, err
	}
	contents := io.LimitReader(unpacked, MaxFileBytes)
	lines, decoder := map[string]*Line{}, gob.NewDecoder(contents)
	for {
		var e entry
		if err := decoder.Decode(&e); errors.Is(err, io.EOF) {
			// Damage can look like the end to gob. The checksum comes at the real one.
			_, err = io.Copy(io.Discard, contents)
			return lines, err
		} else if err != nil {
			return nil, err
		}
		line := newLine()
		line.past, line.interrupted = e.Past, true
		for i, d := range e.Past.Decisions {
			// gob has no empty lists, and the API has no null ones.
			line.past.Decisions[i].Targets = append([]api.Target{}, d.Targets...)
		}
		lines[e.ID] = line
	}
}

// Save writes the charts to a file. It copies one line at a time, and so needs little memory.
func (c *Charts) Save(path string) error {
	c.mu.Lock()
	lines := c.lines
	c.mu.Unlock()
	return replaceFile(path, func(w io.Writer) error {
		packed, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
		encoder := gob.NewEncoder(packed)
		for id, line := range lines {
			if err := encoder.Encode(entry{id, c.copyOf(line)}); err != nil {
				return err
			}
		}
		return packed.Close()
	})
}

func (c *Charts) copyOf(line *Line) past {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := line.past
	p.Older, p.Latest, p.Decisions = slices.Clone(p.Older), slices.Clone(p.Latest), slices.Clone(p.Decisions)
	return p
}

// SaveCopy writes a file with the contents of another sidecar's.
func SaveCopy(path string, contents io.Reader) error {
	return replaceFile(path, func(w io.Writer) error {
		_, err := io.Copy(w, contents)
		return err
	})
}

// replaceFile makes a file that only its owner may read. The draft has a fixed name, so that crashes
// leave one at most. Nothing is synced, as that would hold up the journal on the same disk.
func replaceFile(path string, write func(io.Writer) error) error {
	draft, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := errors.Join(write(draft), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
