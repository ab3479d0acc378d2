package cli

import (
	"errors"
	"reflect"
	"testing"
)

func TestStormSettingsAreJSONOrText(t *testing.T) {
	got, err := parseStormSettings(
		[]string{"n=1000000", "f=0.5", "b=true", "s=-Xmx1g -Da=b", `l=[1,"x"]`, `q="7"`, "e="},
	)
	want := map[string]any{
		"n": int64(1000000),
		"f": 0.5,
		"b": true,
		"s": "-Xmx1g -Da=b",
		"l": []any{int64(1), "x"},
		"q": "7",
		"e": "",
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
	for _, bad := range []string{"key", "=value"} {
		if _, err := parseStormSettings([]string{bad}); !errors.As(err, &usageError{}) {
			t.Errorf("%q: got %v, want a usage error", bad, err)
		}
	}
}
