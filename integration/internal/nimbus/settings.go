package nimbus

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
)

// Decimal is a setting that was written with a point or an exponent, and so is a Double in the workers.
// Any other number is a float64. Storm would read 1.0 as an Integer if it were written back as 1.
type Decimal float64

// MarshalJSON keeps the point.
func (d Decimal) MarshalJSON() ([]byte, error) {
	text, err := json.Marshal(float64(d))
	if err == nil && !bytes.ContainsAny(text, ".e") {
		text = append(text, ".0"...)
	}
	return text, err
}

func decodeSettings(text string) (map[string]any, error) {
	if text == "" {
		return nil, nil
	}
	var settings map[string]any
	var spellings map[string]json.RawMessage
	if json.Unmarshal([]byte(text), &settings) != nil || json.Unmarshal([]byte(text), &spellings) != nil {
		// The parser's own message quotes the text, which may be a password.
		return nil, errors.New("the settings are not a JSON object")
	}
	for key, value := range settings {
		if number, ok := value.(float64); ok && strings.ContainsAny(string(spellings[key]), ".eE") {
			settings[key] = Decimal(number)
		}
	}
	return settings, nil
}
