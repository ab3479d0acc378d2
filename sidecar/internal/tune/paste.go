package tune

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-sidecar/weir/policies/tuning"
)

var (
	shellWord = regexp.MustCompile(`^[\w.=:/+-]+$`)
	yamlKey   = regexp.MustCompile(`^[A-Za-z][\w-]*[._][\w.-]+$`)
)

// Setting is one of Storm's, with its key.
type Setting struct {
	Key   string
	Value any
}

// StormSettings returns some values under the keys that a submit takes. A table's columns keep their names.
func StormSettings(space []tuning.Dimension, values tuning.Values) (list []Setting) {
	for _, d := range space {
		key := cmp.Or(d.Subject, d.Name)
		switch {
		case d.Name == "workers":
			key = "topology.workers"
		case d.Name == "ackers":
			key = "topology.acker.executors"
		case d.Subject != "" && (d.Role == tuning.Spout || d.Role == tuning.Bolt):
			key = "weir.executors." + d.Subject
		}
		switch value, set := values[d.Name]; {
		case !set || d.Show(value) == nil:
		case d.Fractional || slices.ContainsFunc(d.Values, func(v float64) bool { return v != math.Trunc(v) }):
			list = append(list, Setting{key, value})
		default:
			list = append(list, Setting{key, d.Show(value)})
		}
	}
	return list
}

// Argument is what follows "-c", whose value Storm reads as JSON.
func (s Setting) Argument() string { return s.Key + "=" + s.literal() }

// literal keeps the point of a float. Without it, Storm would give a bolt an Integer where it expects a Double.
func (s Setting) literal() string {
	if number, ok := s.Value.(float64); ok && number == math.Trunc(number) {
		return strconv.FormatFloat(number, 'f', 1, 64)
	}
	return literal(s.Value)
}

// literal is the same in JSON, YAML and Java.
func literal(value any) string {
	if number, ok := value.(float64); ok {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return strings.TrimSpace(text.String())
}

// Snippet is settings in one syntax.
type Snippet struct {
	Title string
	Lines []string
}

// Snippets returns the best settings as flags, YAML and Java.
func (r *Result) Snippets() []Snippet {
	if r.Best == nil {
		return nil
	}
	var flags, yaml, java []string
	for _, s := range StormSettings(r.run.Space, r.Best.values) {
		argument, key, suffix := s.Argument(), s.Key, ""
		if !shellWord.MatchString(argument) {
			argument = "'" + strings.ReplaceAll(argument, "'", `'\''`) + "'"
		}
		if !yamlKey.MatchString(key) {
			key = literal(key)
		}
		if n, whole := s.Value.(int64); whole && (n > math.MaxInt32 || n < math.MinInt32) {
			suffix = "L"
		}
		flags, yaml = append(flags, "-c "+argument), append(yaml, key+": "+s.literal())
		java = append(java, fmt.Sprintf("conf.put(%s, %s%s);", literal(s.Key), s.literal(), suffix))
	}
	return []Snippet{
		{`As flags of "storm jar"`, []string{strings.Join(flags, " ")}},
		{"As YAML", yaml},
		{"As Java", java},
	}
}

// Cell writes one of the settings for people.
func Cell(settings map[string]any, name string) string {
	value, set := settings[name]
	switch v := value.(type) {
	case nil:
		if set {
			return "none"
		}
		return ""
	case string:
		return v
	default:
		return literal(v)
	}
}
