package trace

import (
	"slices"
	"time"

	"github.com/weir-sidecar/weir/internal/table"
	"github.com/weir-sidecar/weir/internal/text"
)

const example = "2024-01-31 15:04:05"

// datedTimes reads a column of dates, and decides over all of it whether day or month is first.
func datedTimes(t *table.Table, column int) ([]time.Time, error) {
	stamps, err := readStamps(t, column)
	if err != nil {
		return nil, err
	}
	dayFirst, notDay := resolve(stamps, false)
	if notDay == none && !slices.ContainsFunc(stamps, func(s stamp) bool { return s.eitherOrder }) {
		return dayFirst, nil
	}
	monthFirst, notMonth := resolve(stamps, true)
	switch {
	case notDay != none && notMonth != none:
		row, other := t.Rows[max(notDay, notMonth)], t.Rows[min(notDay, notMonth)]
		return nil, t.Errorf(row.Line, "%s and %s on line %d differ in the order of day and month; write dates like %s",
			text.Quote(row.Cells[column]), text.Quote(other.Cells[column]), other.Line, example)
	case notDay != none:
		return monthFirst, nil
	case notMonth != none:
		return dayFirst, nil
	}
	// Only the time between rows counts, so within one day the order does not matter.
	for i, row := range t.Rows {
		if dayFirst[i].Sub(dayFirst[0]) != monthFirst[i].Sub(monthFirst[0]) {
			return nil, t.Errorf(
				row.Line,
				"%s could have the day or the month first, and no row settles it; write dates like %s",
				text.Quote(row.Cells[column]),
				example,
			)
		}
	}
	return dayFirst, nil
}

func readStamps(t *table.Table, column int) ([]stamp, error) {
	stamps := make([]stamp, len(t.Rows))
	for i, row := range t.Rows {
		s, ok := parseStamp(row.Cells[column])
		fault, before := "", stamps[max(i-1, 0)]
		switch {
		case !ok:
			fault = "%s is not a valid time; write it like %s"
		case i == 0:
		case s.zoned != before.zoned:
			fault = "only one of %s and the time before it has a zone; give all rows one, or write all like %s"
		case s.shortYear && s.year != before.year && s.month == before.month && s.day == before.day:
			fault = "%s could have the year first or last; write dates like %s"
		}
		if fault != "" {
			return nil, t.Errorf(row.Line, fault, text.Quote(row.Cells[column]), example)
		}
		stamps[i] = s
	}
	return stamps, nil
}

// resolve returns the instants in one order of day and month, or the first row that it does not fit.
func resolve(stamps []stamp, monthFirst bool) (instants []time.Time, misfit int) {
	instants = make([]time.Time, len(stamps))
	for i, s := range stamps {
		var ok bool
		instants[i], ok = s.instant(monthFirst)
		if !ok {
			return nil, i
		}
	}
	return instants, none
}
