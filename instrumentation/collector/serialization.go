package collector

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/weir-sidecar/weir/instrumentation/collector/internal/probewire"
)

const maxFailureLength = 200

// Serialization is what a probe found when it wrote sampled tuples of a stream and read them back.
// It has neither passed nor failed while no tuple could be tried.
type Serialization struct {
	Component, Stream string
	Passed            bool
	// Failure, if not empty, is one line on why a tuple did not serialize. Others may have passed.
	Failure string
}

func serializationOf(list []*probewire.Serialization) (all []Serialization) {
	for _, s := range list {
		all = append(all, Serialization{s.Component, s.Stream, s.Passed, printable(s.Failure)})
	}
	return all
}

// printable makes a topology's own text fit for a terminal and a log.
func printable(text string) string {
	if text == "" {
		return ""
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, fmt.Sprintf("%.*s", maxFailureLength, text))
}
