package cli

import (
	"io"
	"os"
	"regexp"

	"golang.org/x/term"
)

// isTerminal reports whether w takes escape sequences.
func isTerminal(w io.Writer) bool {
	if _, ok := w.(*frame); ok {
		return true
	}
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// highlights colour a line's opening words, such as "Warning:". The text is complete without them.
var highlights = []struct {
	opening *regexp.Regexp
	colour  string
}{
	{regexp.MustCompile(`^(?:FAILED  |failed  |Cannot read the cluster:|Nothing will be changed:)`), "\x1b[31m"},
	{regexp.MustCompile(`^(?:ok|passed)  `), "\x1b[32m"},
	{regexp.MustCompile(`^(?: *Warning:|warning  )`), "\x1b[33m"},
	{regexp.MustCompile(`^ *\[\w+\]`), "\x1b[36m"},
}

// highlight returns a line as it is to be written to w.
func highlight(w io.Writer, text string) string {
	if os.Getenv("NO_COLOR") != "" || !isTerminal(w) {
		return text
	}
	for _, h := range highlights {
		if opening := h.opening.FindString(text); opening != "" {
			return h.colour + opening + "\x1b[0m" + text[len(opening):]
		}
	}
	return text
}
