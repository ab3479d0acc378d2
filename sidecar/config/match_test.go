package config

import (
	"path"
	"testing"
)

// words lists every text of one to n of the letters.
func words(letters string, n int) []string {
	all := []string{""}
	for i := 0; len([]rune(all[i])) < n; i++ {
		for _, r := range letters {
			all = append(all, all[i]+string(r))
		}
	}
	return all[1:]
}

func TestMatchesAgreesWithTheStandardLibrary(t *testing.T) {
	for _, pattern := range words("ab*?", 4) {
		for _, name := range words("ab*", 4) {
			if want, _ := path.Match(pattern, name); matches(pattern, name) != want {
				t.Fatalf("matches(%q, %q) should be %v", pattern, name, want)
			}
		}
	}
	if !matches("caf?", "café") {
		t.Error("? should take a character, not a byte")
	}
}

func TestCoversIsNeverWrong(t *testing.T) {
	patterns, names := words("ab*?", 3), words("abc", 4)
	for _, a := range patterns {
		for _, b := range patterns {
			if !covers(a, b) {
				continue
			}
			for _, name := range names {
				if matches(b, name) && !matches(a, name) {
					t.Fatalf("%q is said to cover %q, but misses %q", a, b, name)
				}
			}
		}
	}
	for _, pair := range [][2]string{
		{"a", "a"},
		{"*", "a*b"},
		{"a*", "ab?"},
		{"*b*", "a*b"},
		{"a?*", "a*?"},
		{"*?", "*"},
		{"a?", "ab"},
	} {
		if !covers(pair[0], pair[1]) {
			t.Errorf("%q should cover %q", pair[0], pair[1])
		}
	}
}

func TestForTakesTheFirstMatch(t *testing.T) {
	c := Config{Topologies: []Topology{{Match: "*-eu"}, {Match: "word*"}}}
	for name, want := range map[string]string{"words-eu": "*-eu", "words": "word*", "Words": "", "my-words": ""} {
		if got, ok := c.For(name); got.Match != want || ok != (want != "") {
			t.Errorf("For(%q) = %q, %v; want %q", name, got.Match, ok, want)
		}
	}
}
