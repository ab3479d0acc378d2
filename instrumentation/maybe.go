package instrumentation

import (
	"bytes"
	"encoding/json"
)

// Maybe is a figure that may be unknown. The zero value is unknown, so that a
// dead source of metrics cannot pass for an idle topology. In JSON it is the
// value or null.
type Maybe[T any] struct {
	value T
	known bool
}

// Known returns a figure that was measured.
func Known[T any](value T) Maybe[T] { return Maybe[T]{value: value, known: true} }

// Get returns the figure, and whether there is one.
func (m Maybe[T]) Get() (T, bool) { return m.value, m.known }

// Or returns the figure, or fallback if it is unknown.
func (m Maybe[T]) Or(fallback T) T {
	if m.known {
		return m.value
	}
	return fallback
}

// MarshalJSON implements json.Marshaler.
func (m Maybe[T]) MarshalJSON() ([]byte, error) {
	if !m.known {
		return []byte("null"), nil
	}
	return json.Marshal(m.value)
}

// UnmarshalJSON implements json.Unmarshaler.
func (m *Maybe[T]) UnmarshalJSON(data []byte) error {
	*m = Maybe[T]{}
	if bytes.Equal(data, []byte("null")) {
		return nil
	}
	if err := json.Unmarshal(data, &m.value); err != nil {
		return err
	}
	m.known = true
	return nil
}
