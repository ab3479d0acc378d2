package strictyaml

import (
	"bytes"
	"encoding/binary"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// clean undoes what editors and pasting do to a file. Lines keep their numbers.
func clean(data []byte) (string, *Fault) {
	text := strings.NewReplacer(
		"\r\r\n", "\n", "\r\n", "\n", "\r", "\n",
		"\ufeff", "", "\u200b", "", // byte-order marks and zero-width spaces
	).Replace(toUTF8(data))
	lines := strings.Split(strings.TrimRight(text, "\x1a"), "\n") // DOS's end of file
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

// toUTF8 leaves U+FFFD for bytes of other encodings: they do no harm in a comment,
// and are a fault in a key or value.
func toUTF8(data []byte) string {
	var order binary.ByteOrder
	switch {
	case len(data) < 2:
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}), data[0] != 0 && data[1] == 0:
		order = binary.LittleEndian
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}), data[0] == 0 && data[1] != 0:
		order = binary.BigEndian
	}
	if order == nil || len(data)%2 != 0 {
		return strings.ToValidUTF8(string(data), string(utf8.RuneError))
	}
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = order.Uint16(data[2*i:])
	}
	return string(utf16.Decode(units))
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
