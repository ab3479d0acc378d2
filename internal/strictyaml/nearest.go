package strictyaml

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Nearest returns the candidate that word most likely misspells, if any is close: within
// one slip for every three letters, or else the same but for an ending. Case and
// separators do not count. Of equally close candidates the first wins.
func Nearest(word string, candidates []string) (string, bool) {
	separators := strings.NewReplacer("_", "", "-", "", " ", "")
	fold := func(s string) []rune { return []rune(separators.Replace(strings.ToLower(s))) }
	w := fold(word)
	best, minSlips := -1, 0
	for i, candidate := range candidates {
		c := fold(candidate)
		short, long := min(len(w), len(c)), max(len(w), len(c))
		allowed := max(1, (long+1)/3)
		slips := allowed + 1
		if long-short <= allowed {
			slips = distance(w, c)
		}
		if slips > allowed || slips > 0 && slips == long {
			if short < 4 || !slices.Equal(w[:short], c[:short]) {
				continue
			}
			slips = long - short
		}
		if best < 0 || slips < minSlips {
			best, minSlips = i, slips
		}
	}
	if best < 0 {
		return "", false
	}
	return candidates[best], true
}

// distance counts insertions, deletions, substitutions and swaps of neighbours.
func distance(a, b []rune) int {
	older := make([]int, len(b)+1)
	old := make([]int, len(b)+1)
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := 1; i <= len(a); i++ {
		older, old, row = old, row, older
		row[0] = i
		for j := 1; j <= len(b); j++ {
			substitution := old[j-1]
			if a[i-1] != b[j-1] {
				substitution++
			}
			row[j] = min(substitution, old[j]+1, row[j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], older[j-2]+1)
			}
		}
	}
	return row[len(b)]
}

// Enum is a string type that takes only some values.
type Enum interface {
	Choices() []string
}

// OneOf returns nil if word is among the choices, and otherwise says what would be.
func OneOf(word string, choices []string) error {
	if slices.Contains(choices, word) {
		return nil
	}
	message := fmt.Sprintf("%s is not one of %s", quote(word), strings.Join(choices, ", "))
	if near, ok := Nearest(word, choices); ok {
		return fmt.Errorf("%s; did you mean %q?", message, near)
	}
	return errors.New(message)
}
