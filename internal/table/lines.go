package table

import (
	"bytes"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/weir-sidecar/weir/internal/text"
)

const (
	maxFileSize = 64 << 20
	maxLineSize = 64 << 10
	maxLines    = 2_000_000
	maxCells    = 16_000_000
)

// openingLines is how far down a header is looked for by its names.
const openingLines = 50

// comment stands for every comment line, so that none is taken for a blank one.
const comment = "#"

// formulaError matches cells that start like a comment, but hold a value's place.
var formulaError = regexp.MustCompile(`(?i)^"?#(N/A|NAME\?|[A-Z/0]+!)("|[,;\t]|$)`)

// ReadText returns what the file at path holds, unless that is too large or of a known kind that is not text.
func ReadText(path string) (string, error) {
	data, err := text.ReadFile(path, maxFileSize)
	switch t := New(path); {
	case err != nil:
		return "", t.Errorf(0, "%v", err)
	case bytes.HasPrefix(data, []byte("PK\x03\x04")), bytes.HasPrefix(data, []byte("\xd0\xcf\x11\xe0")):
		return "", t.Errorf(0,
			"this is a spreadsheet's own file (.xlsx, .xls, .ods) or a zip archive; save the sheet as CSV")
	case bytes.HasPrefix(data, []byte("\x1f\x8b")):
		return "", t.Errorf(0, "this file is compressed with gzip; unpack it first")
	case len(data) > maxFileSize:
		return "", t.Errorf(0, "the file is larger than the limit of %d MiB", maxFileSize>>20)
	}
	return strings.TrimSuffix(text.Decode(data), "\n"), nil
}

// splitLines returns every line in UTF-8, so that an index gives a line's number.
func (t *Table) splitLines(content string) ([]string, error) {
	if strings.Count(content, "\n") >= maxLines {
		return nil, t.Errorf(0, "the file has more than the limit of %d lines", maxLines)
	}
	lines := strings.Split(content, "\n")
	for i, line := range lines {
		if len(line) > maxLineSize {
			return nil, t.Errorf(i+1, "the line is longer than the limit of %d KiB", maxLineSize>>10)
		}
		if !utf8.ValidString(line) {
			line, _ = charmap.Windows1252.NewDecoder().String(line) // every byte decodes
		}
		if at := strings.IndexFunc(line, func(r rune) bool { return r < ' ' && r != '\t' }); at >= 0 {
			return nil, t.Errorf(i+1, "control character %U; the file must be text, such as CSV", line[at])
		}
		lines[i] = tidy(line)
		if i < openingLines {
			t.opening = append(t.opening, line)
		}
	}
	return lines, nil
}

// tidy gives blank lines, comments and the many kinds of space one spelling each.
func tidy(line string) string {
	body := strings.TrimSpace(line)
	switch start := strings.TrimPrefix(body, `"`); {
	case body == "":
		return ""
	case strings.HasPrefix(start, "#") && !formulaError.MatchString(body):
		return comment
	}
	return strings.Map(func(r rune) rune {
		if r >= utf8.RuneSelf && unicode.IsSpace(r) {
			return ' '
		}
		return r
	}, line)
}
