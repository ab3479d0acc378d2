package strictyaml_test

import (
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/weir-sidecar/weir/internal/strictyaml"
)

// resave writes text again with a random mix of what editors do to files.
func resave(r *rand.Rand, text string) string {
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	lineEnd := pick("\n", "\r\n", "\r")
	saved := pick("", "\ufeff")
	for line := range strings.SplitSeq(text, "\n") {
		saved += strings.ReplaceAll(line, " ",
			pick(" ", " ", "\u00a0", "\u202f")) + pick("",
			"  ", "\t", "\u00a0") + lineEnd
	}
	order := []binary.AppendByteOrder{nil, binary.LittleEndian, binary.BigEndian}[r.IntN(3)]
	if order == nil {
		return saved
	}
	var data []byte
	for _, unit := range utf16.Encode([]rune(saved)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestResavedFilesKeepTheirValuesAndLines(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		checkSample(t, resave(r, sample))
		_, err := decode(resave(r, strings.Replace(sample, "20us", "20", 1)))
		checkFaults(t, err, "f.yaml:9: stages[0].cost: ")
	}
}

func TestSpaceInsideAValueIsKept(t *testing.T) {
	if s, err := decode("title:\u00a0a\u00a0b"); err != nil || s.Title != "a\u00a0b" {
		t.Errorf("got %q, %v", s.Title, err)
	}
}

// FuzzDecode holds that any input gives a value or well-formed faults.
func FuzzDecode(f *testing.F) {
	r := rand.New(rand.NewPCG(3, 4))
	pieces := []string{
		"\t",
		"\n",
		": ",
		"- ",
		"{",
		"]",
		`"`,
		"&a ",
		"*a",
		"<<: ",
		"? ",
		"!",
		"---\n",
		",",
		"\x00",
		"\xff",
		"|\n",
		"",
	}
	for range 300 {
		text := sample
		for range 1 + r.IntN(4) {
			at := r.IntN(len(text) - 3)
			text = text[:at] + pieces[r.IntN(len(pieces))] + text[at+r.IntN(3):]
		}
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, err := decode(text)
		if err == nil {
			return
		}
		e, ok := errors.AsType[*strictyaml.Error](err)
		if !ok || len(e.Faults) != strings.Count(err.Error(), "\n")+1 {
			t.Fatalf("got %T, not one line for each fault:\n%v", err, err)
		}
		if !slices.IsSortedFunc(e.Faults, func(a, b strictyaml.Fault) int { return a.Line - b.Line }) {
			t.Errorf("faults are out of order:\n%v", err)
		}
		for _, fault := range e.Faults {
			if fault.File != "f.yaml" || fault.Message == "" || fault.Line < 1 && len(text) <= 1<<20 {
				t.Errorf("incomplete fault %#v", fault)
			}
		}
	})
}
