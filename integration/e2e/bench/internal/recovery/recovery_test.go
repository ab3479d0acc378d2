package recovery

import (
	"fmt"
	"io"
	"testing"

	"github.com/weir-sidecar/weir/policies/auto"
)

// The benchmark asks for more, of most scenarios. This much must hold in each.
func TestAutoEndsWithTheGoalHeldAndUnderTwiceTheLeastSize(t *testing.T) {
	// In the last two, a cost rises, or an executor is slow, while new workers warm up.
	for _, seed := range []int{5000, 5001, 5002, 5003, 5004, 5005, 5006, 5007, 10_016, 10_407} {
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
