package cycles

import (
	"encoding/binary"
	"errors"
	"math"
)

// A rate is stored as the change of its logarithm, which mostly takes one byte and errs by a quarter of a percent.
const perLog, minRate = 200, 1e-3

// MarshalBinary holds the rates alone. The rest is learned from them again.
func (h *History) MarshalBinary() ([]byte, error) {
	data := binary.AppendVarint(nil, h.next)
	var last int64
	for _, rate := range h.rates {
		if isUnknown(rate) {
			data = append(data, 0)
			continue
		}
		code := int64(math.Round(perLog * math.Log1p(float64(rate)/minRate)))
		// Zero stands for unknown, so the changes from zero on are moved up.
		change := code - last
		if change >= 0 {
			change++
		}
		data, last = binary.AppendVarint(data, change), code
	}
	return data, nil
}

// UnmarshalBinary reverses MarshalBinary.
func (h *History) UnmarshalBinary(data []byte) error {
	const highest = 80 * perLog
	damaged := errors.New("the history of the load is damaged")
	next, n := binary.Varint(data)
	if n <= 0 {
		return damaged
	}
	var rates []float32
	var code int64
	for data = data[n:]; len(data) > 0; data = data[n:] {
		var change int64
		change, n = binary.Varint(data)
		switch {
		case n <= 0 || len(rates) > kept+day:
			return damaged
		case change == 0:
			rates = append(rates, float32(math.NaN()))
			continue
		case change > 0:
			change--
		}
		code += change
		if code < 0 || code > highest {
			return damaged
		}
		rates = append(rates, float32(minRate*math.Expm1(float64(code)/perLog)))
	}
	*h = History{next: next, rates: rates}
	return nil
}
