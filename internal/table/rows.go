package table

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/weir-sidecar/weir/internal/text"
)

// damaged matches a bad number, which must be reported rather than pass for a header.
var damaged = regexp.MustCompile(`(?i)^([-+<>~$]?\p{Nd}[^a-z]*[a-z]?[^a-z]*|[-+]?inf(inity)?|#.*[!?])$`)

// fill sets the header and the rows, and returns t.
func (t *Table) fill(lines []string, isData func(string) bool) (*Table, error) {
	rows, err := t.records(lines)
	if err != nil {
		return nil, err
	}
	start := firstData(rows, isData)
	if start < 0 {
		if len(rows) == 0 {
			return nil, t.Errorf(0, "the file has no data")
		}
		last := rows[len(rows)-1]
		const fault = "no numbers in %s or above it; expected plain numbers, parted by commas, semicolons or tabs"
		return nil, t.Errorf(last.Line, fault, text.Quote(strings.TrimSpace(lines[last.Line-1])))
	}
	for _, row := range slices.Backward(rows[:start]) {
		// One cell above several columns is a title.
		if n := used(row.Cells); n > 0 && t.Header == nil && t.Titles == nil && (n > 1 || widest(rows[start:]) == 1) {
			t.Header = row.Cells[:n]
		} else {
			t.Titles = append(t.Titles, row.Cells[:n]...)
		}
	}
	// Files that were joined repeat their header.
	t.Rows = slices.DeleteFunc(rows[start:], func(row Row) bool {
		return t.Header != nil && slices.Equal(row.Cells[:used(row.Cells)], t.Header)
	})
	t.Rows[0].BlankLine = 0
	if err := t.square(); err != nil {
		return nil, err
	}
	return t, nil
}

func (t *Table) records(lines []string) ([]Row, error) {
	cells := len(lines)
	for _, line := range lines {
		cells += strings.Count(line, string(t.separator))
	}
	if cells > maxCells {
		return nil, t.tooManyCells()
	}
	rows := make([]Row, 0, len(lines))
	reader := newReader(lines, t.separator)
	for previous := 0; ; {
		record, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return nil, t.Errorf(0, "%v", err)
		}
		row := Row{Cells: trim(record)}
		row.Line, _ = reader.FieldPos(0)
		if line := lines[row.Line-1]; line == comment || len(rows) == 0 && separatorLine.MatchString(line) {
			continue
		}
		if at := slices.Index(lines[previous:row.Line-1], ""); at >= 0 {
			row.BlankLine = previous + at + 1
		}
		rows = append(rows, row)
		previous = row.Line
	}
}

// firstData returns the index of the first row of data, or -1.
func firstData(rows []Row, isData func(string) bool) int {
	isText := func(cell string) bool { return !IsMissing(cell) && !isData(cell) }
	some := func(row Row) bool { return slices.ContainsFunc(row.Cells, isData) }
	// A row of nothing but data is the surer sign: a title may hold a date or a count.
	start := slices.IndexFunc(rows[:min(len(rows), sampleSize)], func(row Row) bool {
		return some(row) && !slices.ContainsFunc(row.Cells, isText)
	})
	if start < 0 {
		start = slices.IndexFunc(rows, some)
	}
	for i := start - 1; i >= 0; i-- {
		switch cells := rows[i].Cells; {
		case len(cells) > 1 && used(cells) == 0: // a spreadsheet's blank row
		case some(rows[i]), !slices.ContainsFunc(cells, isText), damaged.MatchString(cells[0]):
			start = i
		case len(cells) == 1 && i > 0 && holdsNumber(rows[i]) && !holdsNumber(rows[i-1]) && rows[i+1].BlankLine == 0 &&
			len(rows[start].Cells) == 1:
			start = i // "about 150" under the header of a single column
		default:
			return start
		}
	}
	return start
}

func holdsNumber(row Row) bool { return slices.ContainsFunc(strings.Fields(row.Cells[0]), IsNumber) }

// square gives all rows one width.
func (t *Table) square() error {
	width := max(widest(t.Rows), len(t.Header))
	if width*len(t.Rows) > maxCells {
		return t.tooManyCells()
	}
	for i, row := range t.Rows {
		n := used(row.Cells)
		if slices.ContainsFunc(row.Cells, func(cell string) bool { return strings.Contains(cell, "\n") }) {
			return t.Errorf(row.Line, "a quote is not closed on this line")
		}
		if t.Header != nil && n > len(t.Header) {
			const fault = "%d cells under a header of %d; name every column, and quote numbers that hold a comma"
			return t.Errorf(row.Line, fault, n, len(t.Header))
		}
		t.Rows[i].Cells = append(t.Rows[i].Cells[:n], make([]string, width-n)...)
	}
	return nil
}

func (t *Table) tooManyCells() error {
	return t.Errorf(0, "the file has more than the limit of %d cells", maxCells)
}

// used counts cells up to the last that is not empty.
func used(cells []string) int {
	n := len(cells)
	for n > 0 && cells[n-1] == "" {
		n--
	}
	return n
}

func widest(rows []Row) int {
	width := 0
	for _, row := range rows {
		width = max(width, used(row.Cells))
	}
	return width
}
