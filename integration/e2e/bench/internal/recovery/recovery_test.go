package recovery

import (
	"fmt"
	"io"
	"testing"

	"github.com/weir-sidecar/weir/policies/auto"
)

// The benchmark asks for more, of most scenarios. This much must hold in each.
func TestAutoEndsWithTheGoalHeldAndUnderTwiceTheLeastSize(t *testing.T) {
	for seed := 5000; seed < 5012; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			s := Generate(seed)
			least := s.LeastSize(t.Context())
			run, err := s.Run(t.Context(), auto.New(), io.Discard)
			if err != nil || least == 0 || run.MissedAtEnd > 0 || run.Size > 2*least {
				t.Errorf("%s: the least is %d, and auto %s: %v", s, least, run, err)
			}
		})
	}
}
