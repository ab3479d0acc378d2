package strictyaml

import (
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"
)

// Scalars are read from their text and the type that is wanted, not from YAML's guess.
// That is why quotes make no difference.

// scalarName says what a type is called in faults. It is empty for all but scalars.
func scalarName(t reflect.Type) string {
	switch zero := reflect.Zero(t); {
	case isText(t), t.Kind() == reflect.String:
		return "text"
	case t == reflect.TypeFor[time.Duration]():
		return "a duration such as 10s"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case zero.CanInt(), zero.CanUint():
		return "a whole number"
	case zero.CanFloat():
		return "a number"
	}
	return ""
}

func isScalar(t reflect.Type) bool { return scalarName(t) != "" }

// setScalar leaves v as it was if it fails.
func setScalar(v reflect.Value, text string) error {
	t, trimmed := v.Type(), strings.TrimSpace(text)
	var parsed any
	var err error
	switch {
	case isText(t):
		target := reflect.New(t)
		err = target.Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(text))
		parsed = target.Elem().Interface()
	case t.Kind() == reflect.String:
		parsed = text
		if enum, ok := reflect.New(t).Interface().(Enum); ok {
			err = OneOf(text, enum.Choices())
		}
	case t == reflect.TypeFor[time.Duration]():
		parsed, err = ParseDuration(trimmed)
	case t.Kind() == reflect.Bool:
		parsed, err = ParseBool(trimmed)
	case v.CanInt(), v.CanUint():
		parsed, err = parseWhole(v, trimmed)
	case v.CanFloat():
		var f float64
		f, err = ParseNumber(trimmed)
		if err == nil && v.OverflowFloat(f) {
			err = outOfRange(trimmed)
		}
		parsed = f
	default:
		err = fmt.Errorf("a %s cannot be read from text", t)
	}
	if err == nil {
		v.Set(reflect.ValueOf(parsed).Convert(t))
	}
	return err
}

// ParseBool reads text as a boolean key would be read.
func ParseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("expected true or false, found %s", quote(text))
}

// ParseNumber reads text as a numeric key would be read. The result is finite.
func ParseNumber(text string) (float64, error) {
	digits := strings.ReplaceAll(text, "_", "")
	bare := strings.ToLower(strings.TrimLeft(digits, "+-"))
	switch strings.TrimPrefix(bare, ".") {
	case "nan", "inf", "infinity":
		return 0, fmt.Errorf("%s is not a finite number", quote(text))
	}
	if len(bare) > 1 && bare[0] == '0' && strings.Trim(bare, "0123456789") == "" {
		return 0, fmt.Errorf("%s could be octal or decimal; write it without the leading zero", quote(text))
	}
	if n, err := strconv.ParseInt(digits, 0, 64); err == nil {
		return float64(n), nil
	}
	f, err := strconv.ParseFloat(digits, 64)
	switch {
	case err == nil:
		return f, nil
	case errors.Is(err, strconv.ErrRange):
		return 0, outOfRange(text)
	case strings.Contains(bare, ",") && strings.Trim(bare, "0123456789,.") == "":
		return 0, commaFault(text)
	case bare != "" && isDigit(bare[0]):
		return 0, fmt.Errorf("expected a plain number, without a unit or spaces, found %s", quote(text))
	}
	return 0, fmt.Errorf("expected a number, found %s", quote(text))
}

// parseWhole returns an int64 or a uint64 that fits v.
func parseWhole(v reflect.Value, text string) (any, error) {
	f, err := ParseNumber(text)
	if err != nil {
		return nil, err
	}
	if f != math.Trunc(f) {
		return nil, fmt.Errorf("expected a whole number, found %s", quote(text))
	}
	if _, decimals, _ := strings.Cut(text, "."); decimals == "000" && f != 0 {
		return nil, fmt.Errorf("%s could be %.0f or %.0f; write it without the point", quote(text), f, f*1000)
	}
	digits := strings.ReplaceAll(text, "_", "")
	if math.Abs(f) < 1<<53 { // beyond that a float has lost digits
		digits = strconv.FormatInt(int64(f), 10)
	}
	if n, err := strconv.ParseInt(digits, 0, 64); err == nil && v.CanInt() && !v.OverflowInt(n) {
		return n, nil
	}
	if n, err := strconv.ParseUint(digits, 0, 64); err == nil && v.CanUint() && !v.OverflowUint(n) {
		return n, nil
	}
	return nil, outOfRange(text)
}

func outOfRange(text string) error { return fmt.Errorf("%s is out of range", quote(text)) }

func commaFault(text string) error {
	return fmt.Errorf(
		"the comma in %s could mark decimals or thousands; write decimals with a point, and thousands without a mark",
		quote(text),
	)
}
