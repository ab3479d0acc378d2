package endpoint_test

import (
	"testing"

	"github.com/weir-sidecar/weir/internal/endpoint"
)

func TestServiceURLs(t *testing.T) {
	for given, want := range map[string]string{
		"host:8888":         "http://host:8888",
		"HTTPS://host/api/": "https://host/api",
		"host:99999":        "",
		"http:/host:8888":   "",
	} {
		if got, err := endpoint.ServiceURL(given); got != want || (err == nil) != (want != "") {
			t.Errorf("%s: got %q, %v", given, got, err)
		}
	}
}
