package config

import (
	"strings"
	"testing"
	"time"
)

func TestAWindowCoversItsTimes(t *testing.T) {
	nights := Window{Days: []string{"Fri"}, From: "22:00", To: "6:00", Zone: "Europe/Berlin"}
	for _, c := range []struct {
		window  Window
		at, end string
	}{
		{nights, "2026-12-25 20:59", ""},
		{nights, "2026-12-25 21:00", "2026-12-26 05:00"},
		{nights, "2026-12-26 04:59", "2026-12-26 05:00"},
		{nights, "2026-12-26 05:00", ""},
		{nights, "2026-12-26 22:00", ""},
		{nights, "2026-07-03 20:00", "2026-07-04 04:00"},
		{Window{From: "22:00", To: "06:00", Zone: "Europe/Berlin"}, "2026-03-29 03:30", "2026-03-29 04:00"},
		{Window{Days: []string{"saturday", "sun"}}, "2026-12-27 23:59", "2026-12-28 00:00"},
		{Window{From: "18:00", To: "24:00"}, "2026-12-27 23:59", "2026-12-28 00:00"},
		{Window{From: "18:00", To: "00:00"}, "2026-12-27 23:59", "2026-12-28 00:00"},
		{Window{From: "2026-12-24T18:00", To: "2026-12-26"}, "2026-12-26 23:00", "2026-12-27 00:00"},
		{Window{From: "2026-12-24T18:00", To: "2026-12-26"}, "2026-12-24 17:00", ""},
	} {
		const layout = "2006-01-02 15:04"
		at, _ := time.Parse(layout, c.at)
		end, covered := c.window.Overlap(at, at)
		if covered != (c.end != "") ||
			covered && end.UTC().Format(layout) != c.end {
			t.Errorf("%+v at %s: %v, until %s", c.window, c.at, covered, end)
		}
	}
}

func TestBadLimitsAreNamed(t *testing.T) {
	for want, limits := range map[string]Limits{
		"from and to are required":  {Freeze: []Window{{From: "22:00"}}},
		`did you mean "sat"`:        {Freeze: []Window{{Days: []string{"sta"}}}},
		"not a time zone":           {Freeze: []Window{{Days: []string{"sat"}, Zone: "Berlin"}}},
		`"10pm" is not a time`:      {Freeze: []Window{{From: "10pm", To: "23:00"}}},
		"both have a date":          {Freeze: []Window{{From: "2026-12-24", To: "23:00"}}},
		"is not after":              {Freeze: []Window{{From: "2026-12-24", To: "2026-12-23"}}},
		"is the same as from":       {Freeze: []Window{{From: "08:00", To: "08:00"}}},
		"must be a factor above 1":  {Step: Step{Shrink: 0.5}},
		"trials_per_day: must not":  {TrialsPerDay: -1},
		"settle: must be at least":  {Settle: -1},
		"component's name is requi": {Exclude: []string{""}},
	} {
		c := Default()
		c.Topologies = []Topology{DefaultTopology("*")}
		c.Topologies[0].Limits = limits
		if err := c.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
