package strictyaml

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weir-sidecar/weir/internal/text"
)

// clean undoes what editors and pasting do to a file. Lines keep their numbers.
func clean(data []byte) (string, *Fault) {
	// Bytes of other encodings become U+FFFD: no harm in a comment, a fault in a key or value.
	lines := strings.Split(strings.ToValidUTF8(text.Decode(data), string(utf8.RuneError)), "\n")
	for i, line := range lines {
		line = plainSpaces(strings.TrimRightFunc(line, isBlank))
		if at := strings.IndexFunc(line, isControl); at >= 0 {
			r, _ := utf8.DecodeRuneInString(line[at:])
			return "", refusal(i+1, "control character %U; the file must be text, in UTF-8 or UTF-16", r)
		}
		switch body := strings.TrimLeft(line, " \t"); {
		case strings.HasPrefix(body, "#"):
			line = strings.ReplaceAll(line[:len(line)-len(body)], "\t", " ") + body
		case strings.HasPrefix(line, "%YAML 1.2"):
			line = "%YAML 1.1" // the only version that the parser admits to
		}
		lines[i] = line
	}
	return strings.Join(lines, "\n"), nil
}

func isBlank(r rune) bool { return r == '\t' || unicode.Is(unicode.Zs, r) }

func isControl(r rune) bool {
	return r != '\t' && unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp)
}

// plainSpaces replaces non-breaking and other unusual spaces where they lay out the
// file. Between two words they are part of a value, and stay.
func plainSpaces(line string) string {
	runes := []rune(line)
	for start := 0; start < len(runes); start++ {
		end := start
		for end < len(runes) && isBlank(runes[end]) {
			end++
		}
		layout := start == 0 || end == len(runes) ||
			strings.ContainsRune(":-,[{", runes[start-1]) || strings.ContainsRune(":#,]}", runes[end])
		for ; start < end; start++ {
			if layout && runes[start] != '\t' {
				runes[start] = ' '
			}
		}
	}
	return string(runes)
}
