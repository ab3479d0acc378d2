package tuning

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-sidecar/weir/internal/strictyaml"
	"github.com/weir-sidecar/weir/policies/internal/prose"
)

const maxValues, maxDimensions = 1000, 64

// span is a range as the user gave it. The zero value is to be derived.
type span struct {
	Dimension
	// between is set if Values are only the two ends, as no step was given.
	between bool
}

// readSpan takes "auto", "MIN..MAX", "MIN..MAX:STEP", "A,B,C", a list, or a map of min, max and step.
func readSpan(value any) (span, error) {
	switch v := value.(type) {
	case nil:
		return span{}, errors.New(`the range is empty; write "auto" to have one derived`)
	case []any:
		return readList(v)
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			if err := strictyaml.OneOf(key, []string{"min", "max", "step"}); err != nil {
				return span{}, err
			}
		}
		if v["min"] == nil || v["max"] == nil {
			return span{}, errors.New("a range needs both min and max")
		}
		return readSteps(v["min"], v["max"], v["step"])
	}
	text := strings.TrimSpace(spell(value))
	least, rest, isRange := strings.Cut(text, "..")
	switch most, step, stepped := strings.Cut(rest, ":"); {
	case text == "auto":
		return span{}, nil
	case stepped:
		return readSteps(least, most, step)
	case isRange:
		return readSteps(least, most, nil)
	}
	var items []any
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		items = append(items, strings.TrimSpace(item))
	}
	return readList(items)
}

func spell(value any) string {
	if number, ok := value.(float64); ok {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return fmt.Sprint(value)
}

func readSteps(from, to, by any) (s span, _ error) {
	numbers := []float64{0, 0, 1}
	for i, given := range []any{from, to, by} {
		var err error
		if given == nil {
			s.between = true
		} else if numbers[i], err = strictyaml.ParseNumber(strings.TrimSpace(spell(given))); err != nil {
			return s, err
		}
	}
	switch least, most, step := numbers[0], numbers[1], numbers[2]; {
	case least > most:
		return s, fmt.Errorf("the range from %v to %v is empty", least, most)
	case step <= 0:
		return s, fmt.Errorf("the step must be above 0, not %v", step)
	case s.between:
		s.Values = []float64{least, most}
	case (most-least)/step >= maxValues:
		return s, fmt.Errorf("a range may have %d values; take a larger step", maxValues)
	default:
		for n := range int((most-least)/step+1e-9) + 1 {
			s.Values = append(s.Values, tidy(least+float64(n)*step))
		}
	}
	return s, nil
}

// tidy makes 0.30000000000000004 what it was meant to be.
func tidy(value float64) float64 { return prose.Round(value, 13) }

func readList(items []any) (s span, _ error) {
	if len(items) == 0 || len(items) > maxValues {
		return s, fmt.Errorf("the list is empty, or has over %d values", maxValues)
	}
	var flags []float64
	var notNumber error
	for _, item := range items {
		switch item.(type) {
		case nil, []any, map[string]any:
			return s, errors.New("each item of the list must be a number, true or false, or a text")
		}
		word := spell(item)
		if number, err := strictyaml.ParseNumber(word); err == nil {
			s.Values = append(s.Values, number)
		} else {
			notNumber = err
		}
		switch word {
		case "false":
			flags = append(flags, 0)
		case "true":
			flags = append(flags, 1)
		}
		if !slices.Contains(s.Words, word) {
			s.Words = append(s.Words, word)
		}
	}
	switch {
	case notNumber == nil:
		s.Words = nil
	case len(s.Values) > 0:
		return s, notNumber
	case len(flags) == len(items):
		s.Values, s.Words, s.Flag = flags, nil, true
	default:
		for place := range s.Words {
			s.Values = append(s.Values, float64(place))
		}
	}
	s.Values = slices.Compact(slices.Sorted(slices.Values(s.Values)))
	return s, nil
}

// geometricRange returns the values from least to most: all whole ones if they are few, and else some by equal ratios.
func geometricRange(least, most float64, whole bool) (values []float64) {
	const rungs = 16
	for n := range rungs {
		share := float64(n) / (rungs - 1)
		value := least + share*(most-least)
		if least > 0 && (!whole || most-least >= rungs) {
			value = least * math.Pow(most/least, share)
		}
		if whole {
			value = math.Round(value)
		} else if n > 0 && n < rungs-1 {
			value = prose.Round(value, 3)
		}
		values = append(values, min(max(tidy(value), least), most))
	}
	return slices.Compact(values)
}
