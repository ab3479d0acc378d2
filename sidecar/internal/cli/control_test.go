package cli

import (
	"errors"
	"io"
	"testing"

	"github.com/weir-sidecar/weir/sidecar/api"
)

func TestAFaultIsNoRefusal(t *testing.T) {
	for reason, refused := range map[string]bool{
		"frozen":         true,
		"apply_failed":   false,
		"journal_failed": false,
		"not_leader":     false,
	} {
		err := printScaled(io.Discard, api.Scaled{Decision: api.Decision{Reason: reason}})
		if err == nil || errors.As(err, new(refusedError)) != refused {
			t.Errorf("%s: %#v", reason, err)
		}
	}
}
