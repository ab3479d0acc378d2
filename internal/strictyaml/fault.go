package strictyaml

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/weir-sidecar/weir/internal/text"
)

// Fault is one thing wrong with a file.
type Fault struct {
	File    string
	Line    int    // from 1; 0 if the fault is not on a line
	Path    string // empty if the fault is not at a key
	Message string
}

// String gives "file:line: path: message" on one line, without the parts that are unset.
func (f Fault) String() string {
	var parts []string
	switch {
	case f.Line > 0:
		parts = append(parts, fmt.Sprintf("%s:%d", f.File, f.Line))
	case f.File != "":
		parts = append(parts, f.File)
	}
	if f.Path != "" {
		parts = append(parts, f.Path)
	}
	return printable(strings.Join(append(parts, f.Message), ": "))
}

// Error holds all the faults of a file, by line.
type Error struct {
	Faults []Fault
}

// Error gives one line for each fault.
func (e *Error) Error() string {
	lines := make([]string, len(e.Faults))
	for i, f := range e.Faults {
		lines[i] = f.String()
	}
	return strings.Join(lines, "\n")
}

// refusal is a fault that stops a file from being decoded at all.
func refusal(line int, format string, args ...any) *Fault {
	return &Fault{Line: line, Message: fmt.Sprintf(format, args...)}
}

// printable shows invisible characters, which are often the fault itself.
func printable(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

func quote(value string) string { return text.Quote(value) }
