package config

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/weir-sidecar/weir/internal/strictyaml"
)

// Window is a stretch of time: either once, between two dates, or on some days of
// each week, between two times of day.
type Window struct {
	// Days are those on which it begins, such as "mon" or "monday". None means all.
	Days []string `yaml:"days"`
	// From and To are both like "22:00", or both like "2026-12-24" or "2026-12-24 18:00".
	// A To that is a date alone includes that day. Without them it lasts all day.
	From string `yaml:"from"`
	To   string `yaml:"to"`
	// Zone is a name such as "Europe/Berlin". The default is UTC.
	Zone string `yaml:"zone"`
}

// Overlap reports whether a valid window covers any time from one instant to
// another, at most a day later, and when it then ends.
func (w Window) Overlap(from, to time.Time) (end time.Time, overlaps bool) {
	zone, zoneErr := w.location()
	opens, opensErr := parseMoment(w.From)
	closes, closesErr := parseMoment(w.To)
	if zoneErr != nil || opensErr != nil || closesErr != nil {
		return end, false
	}
	if opens.dated {
		end = closes.endOn(closes.Time, zone)
		return end, !opens.on(opens.Time, zone).After(to) && end.After(from)
	}
	for offset := -1; offset <= 1; offset++ {
		// Noon, as a change of the clocks may skip midnight.
		year, month, date := from.In(zone).Date()
		day := time.Date(year, month, date+offset, 12, 0, 0, 0, zone)
		start := opens.on(day, zone)
		end = closes.endOn(day, zone)
		if closes.timed && !closes.After(opens.Time) {
			end = closes.endOn(day.AddDate(0, 0, 1), zone)
		}
		if w.beginsOn(day.Weekday()) && !start.After(to) && end.After(from) {
			return end, true
		}
	}
	return time.Time{}, false
}

func (w Window) beginsOn(day time.Weekday) bool {
	return len(w.Days) == 0 || slices.ContainsFunc(w.Days, func(name string) bool {
		return strings.EqualFold(name, day.String()) || strings.EqualFold(name, day.String()[:3])
	})
}

// zones caches time zones, so that no cycle reads the system's files.
var zones sync.Map

func (w Window) location() (*time.Location, error) {
	if zone, ok := zones.Load(w.Zone); ok {
		return zone.(*time.Location), nil
	}
	zone, err := time.LoadLocation(w.Zone)
	if err != nil {
		return nil, fmt.Errorf("%q is not a time zone; write one such as UTC or Europe/Berlin", w.Zone)
	}
	zones.Store(w.Zone, zone)
	return zone, nil
}

// moment is a date, a time of day, both or neither, in no zone yet.
type moment struct {
	time.Time
	dated, timed bool
}

func parseMoment(text string) (moment, error) {
	if text == "" || text == "24:00" {
		return moment{Time: time.Date(0, time.January, 1, 0, 0, 0, 0, time.UTC)}, nil
	}
	for _, layout := range []string{"15:04", "15:04:05", time.DateOnly, "2006-01-02 15:04", time.DateTime} {
		if t, err := time.Parse(layout, strings.Replace(text, "T", " ", 1)); err == nil {
			return moment{t, strings.Contains(layout, "-"), strings.Contains(layout, ":")}, nil
		}
	}
	return moment{}, fmt.Errorf(
		`%q is not a time; write one such as "22:00", 2026-12-24 or "2026-12-24 18:00", and its zone under zone`,
		text,
	)
}

func (m moment) on(day time.Time, zone *time.Location) time.Time {
	return time.Date(day.Year(), day.Month(), day.Day(), m.Hour(), m.Minute(), m.Second(), 0, zone)
}

func (m moment) endOn(day time.Time, zone *time.Location) time.Time {
	if !m.timed {
		day = day.AddDate(0, 0, 1)
	}
	return m.on(day, zone)
}

func validateWindow(v validator, path string, w Window) {
	var names []string
	for day := range time.Weekday(7) {
		names = append(names, strings.ToLower(day.String()[:3]), strings.ToLower(day.String()))
	}
	for i, day := range w.Days {
		v.report(item(path+".days", i), strictyaml.OneOf(strings.ToLower(day), names))
	}
	_, err := w.location()
	v.report(path+".zone", err)
	opens, err := parseMoment(w.From)
	v.report(path+".from", err)
	closes, err := parseMoment(w.To)
	v.report(path+".to", err)
	switch {
	case v.Faulty(path):
	case (w.From == "") != (w.To == "") || w.From == "" && len(w.Days) == 0:
		v.Faultf(path, `from and to are required, or days, as in {days: [sat, sun]} or {from: "22:00", to: "06:00"}`)
	case opens.dated != closes.dated:
		v.Faultf(path+".to", "from and to must both have a date, or neither")
	case opens.dated && len(w.Days) > 0:
		v.Faultf(path+".days", "a window between two dates has no days")
	case opens.dated && !closes.endOn(closes.Time, time.UTC).After(opens.Time):
		v.Faultf(path+".to", "%s is not after %s", w.To, w.From)
	case w.From == "24:00":
		v.Faultf(path+".from", `a day begins at "00:00"`)
	case !opens.dated && closes.timed && closes.Equal(opens.Time):
		v.Faultf(path+".to", "is the same as from; for whole days, give days alone")
	}
}
