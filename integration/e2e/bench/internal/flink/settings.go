package flink

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weir-sidecar/weir/instrumentation"
)

const settingsOption = "settings"

// settingsOf accepts the option as a Go caller gives it, and as JSON does.
func settingsOf(options instrumentation.Options) (map[string]string, error) {
	switch given := options[settingsOption].(type) {
	case nil:
		return nil, nil
	case map[string]string:
		return given, nil
	case map[string]any:
		settings := make(map[string]string, len(given))
		for key, value := range given {
			settings[key] = fmt.Sprint(value)
		}
		return settings, nil
	default:
		return nil, fmt.Errorf("it must map Flink's keys to their values, and is %v", given)
	}
}

func openRequest(name string, settings map[string]string) ([]byte, error) {
	request := []byte("open\t" + name)
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		setting := key + "=" + settings[key]
		if strings.ContainsAny(setting, "\t\r\n") {
			return nil, fmt.Errorf("the setting %q has a tab or a line break", setting)
		}
		request = append(request, "\t"+setting...)
	}
	return request, nil
}
