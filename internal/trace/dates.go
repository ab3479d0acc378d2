package trace

import (
	"cmp"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/internal/table"
	"github.com/weir-sidecar/weir/internal/text"
)

const example = "2024-01-31 15:04:05"

// datedTimes reads a column of dates, and decides over all of it whether day or month is first.
func datedTimes(t *table.Table, column int) ([]time.Time, error) {
	byDay, byMonth, err := readStamps(t, column)
	if err != nil {
		return nil, err
	}
	notDay, notMonth := slices.IndexFunc(byDay, time.Time.IsZero), slices.IndexFunc(byMonth, time.Time.IsZero)
	switch {
	case notDay != none && notMonth != none:
		row, other := t.Rows[max(notDay, notMonth)], t.Rows[min(notDay, notMonth)]
		return nil, t.Errorf(row.Line, "%s and %s on line %d differ in the order of day and month; write dates like %s",
			text.Quote(row.Cells[column]), text.Quote(other.Cells[column]), other.Line, example)
	case notDay != none:
		return byMonth, nil
	case notMonth != none || slices.EqualFunc(byDay, byMonth, time.Time.Equal):
		return byDay, nil
	}
	// Within one day the time between rows is still known, though not the date.
	elapsed := make([]time.Time, len(byDay))
	for i, row := range t.Rows {
		if byDay[i].Sub(byDay[0]) != byMonth[i].Sub(byMonth[0]) {
			const fault = "%s could have the day or the month first, and no row settles it; write dates like %s"
			return nil, t.Errorf(row.Line, fault, text.Quote(row.Cells[column]), example)
		}
		elapsed[i] = time.Unix(0, 0).Add(byDay[i].Sub(byDay[0]))
	}
	return elapsed, nil
}

func readStamps(t *table.Table, column int) (byDay, byMonth []time.Time, _ error) {
	var before stamp
	for i, row := range t.Rows {
		s, ok := parseStamp(row.Cells[column])
		at, last := cmp.Or(s.instants[:]...), cmp.Or(before.instants[:]...)
		fault := ""
		switch {
		case !ok:
			fault = "%s is not a valid time; write it like %s"
		case i == 0:
		case s.zoned != before.zoned:
			fault = "only one of %s and the time before it has a zone; give all rows one, or write all like %s"
		case s.shortYear && at.Year() != last.Year() && at.Month() == last.Month() && at.Day() == last.Day():
			fault = "%s could have the year first or last; write dates like %s"
		}
		if fault != "" {
			return nil, nil, t.Errorf(row.Line, fault, text.Quote(row.Cells[column]), example)
		}
		byDay, byMonth = append(byDay, s.instants[dayFirst]), append(byMonth, s.instants[monthFirst])
		before = s
	}
	return byDay, byMonth, nil
}
