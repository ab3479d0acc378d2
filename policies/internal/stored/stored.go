// Package stored reads the state that policies hand on.
package stored

import (
	"encoding/json"
	"fmt"
)

// Read decodes a JSON object if its "version" is the given one. It looks at that first, as
// another version may have another shape.
func Read(data []byte, version int, into any) error {
	var head struct {
		Version int `json:"version"`
	}
	if err := json.Unmarshal(data, &head); err != nil {
		return fmt.Errorf("read the state: %w", err)
	} else if head.Version != version {
		return fmt.Errorf("the state is of version %d, and this policy reads version %d", head.Version, version)
	} else if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("read the state: %w", err)
	}
	return nil
}
