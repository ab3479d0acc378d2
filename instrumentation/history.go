package instrumentation

import (
	"encoding/json"
	"math"
	"time"
)

// HistoryInterval is how often a policy is given a topology's history, which is too long for every call.
const HistoryInterval = 10 * time.Minute

// History is the tuples per second that were offered to all spouts together, as the mean of each step from Start on.
type History struct {
	Start time.Time
	Step  time.Duration
	// Rates has NaN for a step in which the load is unknown. In JSON that is null.
	Rates []float64
}

type historyJSON struct {
	Start time.Time
	Step  time.Duration
	Rates []*float64
}

// MarshalJSON implements [json.Marshaler].
func (h History) MarshalJSON() ([]byte, error) {
	out := historyJSON{Start: h.Start, Step: h.Step, Rates: make([]*float64, len(h.Rates))}
	for i := range h.Rates {
		if !math.IsNaN(h.Rates[i]) {
			out.Rates[i] = &h.Rates[i]
		}
	}
	return json.Marshal(out)
}

// UnmarshalJSON implements [json.Unmarshaler].
func (h *History) UnmarshalJSON(data []byte) error {
	var given historyJSON
	if err := json.Unmarshal(data, &given); err != nil {
		return err
	}
	*h = History{Start: given.Start, Step: given.Step}
	for _, rate := range given.Rates {
		if rate == nil {
			rate = new(math.NaN())
		}
		h.Rates = append(h.Rates, *rate)
	}
	return nil
}
