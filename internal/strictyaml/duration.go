package strictyaml

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// ParseDuration reads text as a duration key would be read.
func ParseDuration(text string) (time.Duration, error) {
	digits := strings.ReplaceAll(text, "_", "")
	if d, err := time.ParseDuration(digits); err == nil {
		return d, nil
	}
	unit := strings.TrimLeft(digits, "+-0123456789.")
	number := strings.TrimSuffix(digits, unit)
	if amount, err := strconv.ParseFloat(number, 64); err == nil {
		if unit == "" {
			return 0, fmt.Errorf("%s has no unit; write for example %ss (units: ms, s, m, h)", quote(text), number)
		}
		if unit[0] == ',' {
			return 0, commaFault(text)
		}
		if short, factor := shortUnit(unit); short != "" {
			repaired := strconv.FormatFloat(amount*factor, 'f', -1, 64) + short
			if _, err := time.ParseDuration(repaired); err != nil {
				return 0, outOfRange(text)
			}
			return 0, fmt.Errorf("%s is not a duration; write %s", quote(text), repaired)
		}
	}
	return 0, fmt.Errorf("%s is not a duration; write a number and a unit (ns, us, ms, s, m, h), as in 250ms or 1h30m",
		quote(text))
}

// shortUnit gives the unit to write in place of a spelled-out one, and how many of it.
func shortUnit(unit string) (string, float64) {
	switch strings.ToLower(strings.TrimSpace(unit)) {
	case "us", "µs", "usec", "micros", "microsecond", "microseconds":
		return "us", 1
	case "ms", "msec", "msecs", "millis", "millisecond", "milliseconds":
		return "ms", 1
	case "s", "sec", "secs", "second", "seconds":
		return "s", 1
	case "m", "min", "mins", "minute", "minutes":
		return "m", 1
	case "h", "hr", "hrs", "hour", "hours":
		return "h", 1
	case "d", "day", "days":
		return "h", 24
	case "w", "week", "weeks":
		return "h", 7 * 24
	}
	return "", 0
}
