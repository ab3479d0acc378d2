package host

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/internal/strictyaml"
	"github.com/weir-sidecar/weir/plugins"
)

// complete gives each option the type that the policy declared, and fills in defaults.
func complete(d plugins.Description, given instrumentation.Options) (instrumentation.Options, []plugins.OptionFault) {
	options := instrumentation.Options{}
	declared := map[string]plugins.Option{}
	for _, o := range d.Options {
		declared[o.Name] = o
		if o.Default != nil {
			options[o.Name] = o.Default
		}
	}
	var faults []plugins.OptionFault
	for _, name := range slices.Sorted(maps.Keys(given)) {
		option, ok := declared[name]
		var err error
		if !ok {
			err = unknownOption(d.Name, name, slices.Sorted(maps.Keys(declared)))
		} else if given[name] != nil {
			options[name], err = convert(option, given[name])
		}
		if err != nil {
			faults = append(faults, plugins.OptionFault{Option: name, Message: err.Error()})
		}
	}
	return options, faults
}

func unknownOption(policy, name string, valid []string) error {
	if len(valid) == 0 {
		return fmt.Errorf("policy %s has no options", policy)
	}
	if nearest, ok := strictyaml.Nearest(name, valid); ok {
		return fmt.Errorf("unknown option; did you mean %q?", nearest)
	}
	return fmt.Errorf("unknown option; policy %s has %s", policy, strings.Join(valid, ", "))
}

// convert reads a value from its text, so that an option follows the same rules
// as any other key of the configuration.
func convert(option plugins.Option, value any) (any, error) {
	var text string
	switch v := value.(type) {
	case []any, map[string]any:
		if option.Kind != plugins.Any {
			return nil, errors.New("want a single value, not a list or a map")
		}
	case float64:
		text = strconv.FormatFloat(v, 'f', -1, 64)
	default:
		text = fmt.Sprint(v)
	}

	switch option.Kind {
	case plugins.Number, plugins.Integer:
		number, err := strictyaml.ParseNumber(text)
		if err != nil {
			return nil, err
		}
		if option.Kind == plugins.Integer && number != math.Trunc(number) {
			return nil, fmt.Errorf("want a whole number, not %s", text)
		}
		return number, within(option, number, func(n float64) any { return n })
	case plugins.Duration:
		duration, err := strictyaml.ParseDuration(text)
		if err != nil {
			return nil, err
		}
		return duration.String(),
			within(option, duration.Seconds(), func(s float64) any { return time.Duration(s * float64(time.Second)) })
	case plugins.Flag:
		return strictyaml.ParseBool(text)
	case plugins.Text:
		return text, nil
	default:
		return value, nil
	}
}

func within(option plugins.Option, value float64, show func(float64) any) error {
	if least, ok := option.Min.Get(); ok && value < least {
		return fmt.Errorf("must be at least %v, not %v", show(least), show(value))
	}
	if most, ok := option.Max.Get(); ok && value > most {
		return fmt.Errorf("must be at most %v, not %v", show(most), show(value))
	}
	return nil
}
