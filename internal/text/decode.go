// Package text holds what the readers of people's files share: opening a file, undoing
// its encoding, and quoting from it.
package text

import (
	"bytes"
	"strings"

	"golang.org/x/text/encoding/unicode"
)

// Decode turns UTF-8 or UTF-16 with any line ends into UTF-8 with "\n". Lines keep their
// numbers. Bytes of other encodings stay, for the caller to judge.
func Decode(data []byte) string {
	plain := strings.NewReplacer(
		"\r\r\n", "\n", "\r\n", "\n", "\r", "\n",
		"\ufeff", "", "\u200b", "", // byte-order marks and zero-width spaces
	).Replace(fromUTF16(data))
	return strings.TrimRight(plain, "\x1a") // DOS's end of file
}

// fromUTF16 decodes data that starts with a byte-order mark of UTF-16, or with an ASCII character in it.
// It returns any other data unchanged.
func fromUTF16(data []byte) string {
	var order unicode.Endianness
	switch {
	case len(data) < 2 || len(data)%2 != 0:
		return string(data)
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}), data[0] != 0 && data[1] == 0:
		order = unicode.LittleEndian
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}), data[0] == 0 && data[1] != 0:
		order = unicode.BigEndian
	default:
		return string(data)
	}
	decoded, err := unicode.UTF16(order, unicode.IgnoreBOM).NewDecoder().Bytes(data)
	if err != nil {
		return string(data)
	}
	return string(decoded)
}
