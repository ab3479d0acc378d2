// Package text holds what the readers of people's files share: opening a file, undoing
// its encoding, and quoting from it.
package text

import (
	"bytes"
	"encoding/binary"
	"strings"
	"unicode/utf16"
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

func fromUTF16(data []byte) string {
	var order binary.ByteOrder
	switch {
	case len(data) < 2:
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}), data[0] != 0 && data[1] == 0:
		order = binary.LittleEndian
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}), data[0] == 0 && data[1] != 0:
		order = binary.BigEndian
	}
	if order == nil || len(data)%2 != 0 {
		return string(data)
	}
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = order.Uint16(data[2*i:])
	}
	return string(utf16.Decode(units))
}
