// Package table reads tables as people and spreadsheets save them. Where a file can be
// read in two ways it says so, in one line that names the file, the line and the cause.
package table

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Table is the data of a file, without its comments.
type Table struct {
	Titles []string // the cells above the header
	Header []string // nil if the file has none
	Rows   []Row    // at least one; all as wide as each other and the header
	// Split is the other reading of lines such as "10,5" with no header above them: as
	// two columns rather than one. Only the caller knows which makes sense. Usually nil.
	Split *Table

	file      string
	separator rune
	// opening has the first lines as they are, comments too.
	opening []string
}

// Row is a line of data. A line of empty cells is a row; a blank line is not.
type Row struct {
	Line      int      // from 1, or 0 in a table from [New]
	BlankLine int      // a blank line between this row and the one before, or 0
	Cells     []string // without quotes and padding
}

// New returns an empty table, for a caller that reads a file of another format. A point in it marks decimals.
func New(path string) *Table { return &Table{file: path, separator: ','} }

// Read is [ReadText] and then [Parse].
func Read(path string, isData func(cell string) bool) (*Table, error) {
	content, err := ReadText(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, content, isData)
}

// Parse tells data from titles and the header by its numbers, and by any other cells that isData accepts.
func Parse(path, content string, isData func(cell string) bool) (*Table, error) {
	t := New(path)
	lines, err := t.splitLines(content)
	if err != nil {
		return nil, err
	}
	data := func(cell string) bool { return IsNumber(cell) || isData(cell) }
	var orCommas bool
	t.separator, orCommas = findSeparator(lines, data)
	if !orCommas {
		return t.fill(lines, data)
	}

	byCommas := &Table{file: path, separator: ',', opening: t.opening}
	split, err := byCommas.fill(lines, data)
	if byCommas.Header != nil { // a header that splits settles it
		return split, err
	}
	if _, err := t.fill(lines, data); err != nil {
		return nil, err
	}
	if t.Header == nil {
		t.Split = split
	}
	return t, nil
}

// Rehead is for a caller who knows its header by sight, which may be a comment, above a row of units, or below a
// title with numbers. It takes the first such line that is wide enough, and returns the lines between it and the data.
func (t *Table) Rehead(isHeader func(cells []string) bool) (skipped []int, _ error) {
	for i, line := range t.opening {
		cells, _ := newReader([]string{strings.TrimLeft(line, "# ")}, t.separator).Read()
		cells = trim(cells)
		below := slices.IndexFunc(t.Rows, func(row Row) bool { return row.Line > i+1 })
		cells = cells[:used(cells)]
		if below < 0 || len(cells) < used(t.Rows[below].Cells) || !isHeader(cells) {
			continue
		} else if slices.ContainsFunc(t.Rows[:below], func(row Row) bool {
			return len(row.Cells) >= len(cells) && IsNumber(row.Cells[len(cells)-1])
		}) {
			// There is data above it.
			break
		}
		t.Header, t.Rows, t.Split = cells, t.Rows[below:], nil
		for n := i + 1; n < min(t.Rows[0].Line-1, len(t.opening)); n++ {
			if strings.Trim(tidy(t.opening[n]), comment+string(t.separator)) != "" {
				skipped = append(skipped, n+1)
			}
		}
		return skipped, t.square()
	}
	return nil, nil
}

// Errorf reports a fault on a line of the file, or in the whole of it if line is 0.
func (t *Table) Errorf(line int, format string, args ...any) error {
	place := t.file
	if line > 0 {
		place = fmt.Sprintf("%s:%d", t.file, line)
	}
	return errors.New(place + ": " + fmt.Sprintf(format, args...))
}

var missing = []string{
	"", "NA", "N/A", "#N/A", "n.a.", "NaN", "null", "none", "undefined", `\N`, "-", "--", "\u2013", "\u2014",
}

// IsMissing reports whether a cell is empty, or says that it has no value.
func IsMissing(cell string) bool {
	return slices.ContainsFunc(
		missing,
		func(word string) bool { return len(word) == len(cell) && strings.EqualFold(word, cell) },
	)
}
