package optin

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weir-sidecar/weir/instrumentation"
)

func TestPoliciesLeaveAloneWhatMustStaySingleUntilItIsNamed(t *testing.T) {
	topology := &instrumentation.Topology{Components: []instrumentation.Component{
		{Name: "source", Role: instrumentation.Spout, Single: "it may repeat its input"},
		{
			Name:   "kafka",
			Role:   instrumentation.Spout,
			Single: "it may repeat its input",
			Source: instrumentation.Source{Partitions: instrumentation.Known(4)},
		},
		{Name: "split", Role: instrumentation.Bolt},
		{Name: "rank", Role: instrumentation.Bolt, Single: "it is fed by a global grouping"},
	}}
	for line, want := range map[string]struct {
		excluded []string
		line     string
	}{
		"mode: advise":                     {[]string{"source", "rank"}, "resizable: [source, rank]"},
		"allow_spout_growth: true":         {[]string{"rank"}, "resizable: [rank]"},
		"resizable: [rank]":                {[]string{"source"}, "resizable: [rank, source]"},
		"resizable: [source, rank]":        {},
		"limits: {exclude: [split, rank]}": {[]string{"split", "rank", "source"}, "resizable: [source]"},
	} {
		entry := loadEntry(t, line)
		if diff := cmp.Diff(want.excluded, Excluded(topology, entry)); diff != "" {
			t.Errorf("with %s: %s", line, diff)
		}
		if note := FixedNote(topology, entry); (note == "") != (want.line == "") || !strings.Contains(note, want.line) {
			t.Errorf("with %s: %q, want %q", line, note, want.line)
		}
	}
}
