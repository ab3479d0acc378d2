package config

import "strings"

// For returns the first entry that matches a topology's name. A topology without one is
// only watched.
func (c *Config) For(name string) (Topology, bool) {
	for _, t := range c.Topologies {
		if matches(t.Match, name) {
			return t, true
		}
	}
	return Topology{}, false
}

func matches(pattern, name string) bool {
	return glob([]rune(pattern), []rune(name), func(rune) bool { return true })
}

// covers reports whether a matches every name that b does, by matching b itself as if it
// were a name. It never says yes wrongly, and misses only contrived overlaps.
func covers(a, b string) bool {
	a = tidy(a)
	if a == "?*" {
		return true // no name is empty
	}
	return glob([]rune(a), []rune(tidy(b)), func(r rune) bool { return r != '*' })
}

// tidy spells each run of wildcards one way: its question marks, then one star.
func tidy(pattern string) string {
	var b strings.Builder
	star := ""
	for _, r := range pattern {
		switch r {
		case '*':
			star = "*"
		case '?':
			b.WriteRune(r)
		default:
			b.WriteString(star + string(r))
			star = ""
		}
	}
	return b.String() + star
}

// glob backtracks to the latest star only, so its time is at most quadratic.
// single says which characters a question mark takes.
func glob(pattern, text []rune, single func(rune) bool) bool {
	p, t, star, resume := 0, 0, -1, 0
	for t < len(text) {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			star, resume = p, t
			p++
		case p < len(pattern) && (pattern[p] == text[t] || pattern[p] == '?' && single(text[t])):
			p++
			t++
		case star >= 0:
			resume++
			p, t = star+1, resume
		default:
			return false
		}
	}
	return strings.Trim(string(pattern[p:]), "*") == ""
}
