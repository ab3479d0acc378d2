package table

import (
	"encoding/csv"
	"regexp"
	"slices"
	"strings"
)

const (
	noSeparator = '\x1f' // a control character, which no accepted file holds
	sampleSize  = 200    // rows that decide a file's layout
)

var (
	separatorLine = regexp.MustCompile(`(?i)^ *"?sep=([,;\t|])"?[,; \t]*$`)
	// encoding/csv knows a quote only at the very edge of a cell.
	paddedQuotes = regexp.MustCompile(`(^|[,;\t|]) *("(?:[^"]|"")*") *`)
)

// findSeparator picks the one that uncovers data in most lines. Commas come last, since
// they also occur in numbers: orCommas says that a single column would split at them too.
// Spaces count only in lines that nothing else can read.
func findSeparator(lines []string, isData func(string) bool) (separator rune, orCommas bool) {
	votes, voters := map[rune]int{}, 0
	for _, line := range lines[:min(len(lines), 10*sampleSize)] {
		if m := separatorLine.FindStringSubmatch(line); m != nil {
			return rune(m[1][0]), false
		}
		voted := false
		for _, s := range []rune{';', '\t', ',', noSeparator} {
			if !strings.ContainsRune(line, s) && s != noSeparator {
				continue
			}
			cells, _ := newReader([]string{line}, s).Read() // no cells, no vote
			if (len(cells) > 1 || s == noSeparator) && slices.ContainsFunc(trim(cells), isData) {
				votes[s]++
				voted = true
			}
		}
		if voted {
			voters++
		} else if len(slices.DeleteFunc(strings.Fields(line), func(word string) bool { return !isData(word) })) > 1 {
			votes[' ']++
		}
	}
	hasMajority := func(s rune) bool { return 2*votes[s] > voters }
	switch {
	case votes[' '] > voters:
		return ' ', false
	case hasMajority(';'):
		return ';', false
	case hasMajority('\t') && votes['\t'] >= votes[',']:
		return '\t', false
	case hasMajority(noSeparator):
		return noSeparator, hasMajority(',')
	}
	return ',', false
}

func newReader(lines []string, separator rune) *csv.Reader {
	var b strings.Builder
	for _, line := range lines {
		if strings.Contains(line, `" `) || strings.Contains(line, ` "`) {
			line = paddedQuotes.ReplaceAllString(line, "$1$2")
		}
		b.WriteString(line)
		b.WriteByte('\n')
	}
	r := csv.NewReader(strings.NewReader(b.String()))
	r.Comma, r.FieldsPerRecord = separator, -1
	r.TrimLeadingSpace = separator == ' '
	r.LazyQuotes = true // titles use quotes freely
	return r
}

// trim also drops the apostrophe with which spreadsheets mark a cell as text.
func trim(cells []string) []string {
	for i, cell := range cells {
		cells[i] = strings.TrimPrefix(strings.TrimSpace(cell), "'")
	}
	return cells
}
