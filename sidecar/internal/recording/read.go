package recording

import (
	"bufio"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
)

// Folder is the recording's name in a state directory.
const Folder = "recording"

// maxLineLength is well above a frame of a thousand large topologies.
const maxLineLength = 256 << 20

// Entry is a frame, with the header that it came under.
type Entry struct {
	Header *Header
	Frame
}

// Read goes through a recording, one of its files, or a state directory that holds one.
// After an error in one file it goes on with the next. A file that is cut short, as by a crash, is not an error.
func Read(path string) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		paths, err := filesOf(path)
		if err != nil {
			yield(Entry{}, err)
		}
		for _, path := range paths {
			goOn := true
			err := readFile(path, func(e Entry) bool {
				goOn = yield(e, nil)
				return goOn
			})
			// A running sidecar may have dropped its oldest file since.
			if err != nil && !errors.Is(err, os.ErrNotExist) {
				goOn = yield(Entry{}, fmt.Errorf("%s: %w", path, err))
			}
			if !goOn {
				return
			}
		}
	}
}

func filesOf(path string) ([]string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return []string{path}, nil
	}
	if paths, _ := list(filepath.Join(path, Folder)); len(paths) > 0 {
		return paths, nil
	}
	paths, err := list(path)
	if err == nil && len(paths) == 0 {
		err = fmt.Errorf("%s holds no recording", path)
	}
	return paths, err
}

func readFile(path string, visit func(Entry) bool) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	var text io.Reader = bufio.NewReader(file)
	// People unpack it to look inside.
	if magic, _ := text.(*bufio.Reader).Peek(2); string(magic) == "\x1f\x8b" {
		text, err = gzip.NewReader(text)
		if err != nil {
			return unlessCutShort(err)
		}
	}
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, maxLineLength)
	var header *Header
	for number := 1; lines.Scan(); number++ {
		if header == nil {
			header, err = readHeader(lines.Bytes())
		} else {
			e := Entry{Header: header}
			err = json.Unmarshal(lines.Bytes(), &e.Frame)
			if err != nil {
				err = fmt.Errorf("line %d is damaged: %w", number, err)
			} else if !visit(e) {
				return nil
			}
		}
		if err != nil && !errors.Is(lines.Err(), io.ErrUnexpectedEOF) {
			return err
		}
	}
	return unlessCutShort(lines.Err())
}

func unlessCutShort(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return nil
	}
	return err
}

func readHeader(line []byte) (*Header, error) {
	var h Header
	// Of another version, only Format and Version are sure to decode.
	if err := json.Unmarshal(line, &h); h.Format != format || h.Version == version && err != nil {
		return nil, errors.New("this is not a recording of Weir's")
	}
	if h.Version != version {
		return nil, fmt.Errorf("it is of version %d, and this Weir reads version %d; upgrade Weir", h.Version, version)
	}
	return &h, nil
}
