package promql

import (
	"strings"
	"testing"
)

func TestTheNameIsOnlyEverText(t *testing.T) {
	const (
		name      = `a"|b$1`
		misplaced = "may stand only in the value of a label matcher"
	)
	for query, want := range map[string]string{
		`m{t="$topology"}`:                        `m{t="a\"|b$1"}`,
		`m{t = 'it\'s ${topology}_x'}`:            `m{t ="it's a\"|b$1_x"}`,
		`m{t=~"$topology-\\d+$"}`:                 `m{t=~"(?:a\"\\|b\\$1)-\\d+$"}`,
		"m{t!~`$topology\\.`} # $other's":         `m{t!~"(?:a\"\\|b\\$1)\\."} # $other's`,
		`label_replace(m, "a", "$x", "b", "#.*")`: `label_replace(m, "a", "$x", "b", "#.*")`,

		`rate($topology[5m])`:                          misplaced,
		`label_replace(m, "a", "b", "c", "$topology")`: misplaced,
		"m{t=~ # =\n\"$topology\"}":                    misplaced,
		`m{t="$topology`:                               misplaced,
		`m{t="\$topology"}`:                            "a backslash that escapes nothing",
		`rate(m[$__rate_interval])`:                    "$__rate_interval has no value",
		`m{t="$topology_x"}`:                           "$topology_x has no value",
	} {
		got, err := Expand(query, name)
		if err == nil && got != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %s, %v; want %s", query, got, err, want)
		}
	}
}
