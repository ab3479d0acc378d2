package ha

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/weir-sidecar/weir/sidecar/config"
)

func digestOf(value any) string {
	text, _ := json.Marshal(value)
	return fmt.Sprintf("%.12x", sha256.Sum256(text))
}

// fingerprintOf covers what decides. It leaves out what is unset, so that a new key changes nothing.
func fingerprintOf(c *config.Config) string {
	var plain any
	deciding := []any{c.Interval, c.WarmUp, c.RestartsAtOnce, c.Plugins, c.Tenants, withHistoryChecksums(c.Topologies)}
	if len(c.Classes) > 0 {
		deciding = append(deciding, c.Classes)
	}
	text, _ := json.Marshal(deciding)
	_ = json.Unmarshal(text, &plain)
	return digestOf(withoutZeros(plain))
}

// withHistoryChecksums has a checksum stand for the rates, which are too many to encode for each heartbeat.
// It leaves out where they were read from, which may differ by host.
func withHistoryChecksums(entries []config.Topology) []config.Topology {
	entries = slices.Clone(entries)
	for i := range entries {
		entry := &entries[i]
		entry.History = nil
		if len(entry.Past.Rates) > 0 {
			rates, _ := binary.Append(nil, binary.LittleEndian, entry.Past.Rates)
			entry.Past.Start, entry.Past.Rates = entry.Past.Start.UTC(), []float64{float64(crc32.ChecksumIEEE(rates))}
		}
	}
	return entries
}

func withoutZeros(value any) any {
	switch v := value.(type) {
	case []any:
		for i := range v {
			v[i] = withoutZeros(v[i])
		}
	case map[string]any:
		for key := range v {
			v[key] = withoutZeros(v[key])
			if v[key] == nil {
				delete(v, key)
			}
		}
		if len(v) == 0 {
			return nil
		}
	default:
		if v == "" || v == 0.0 || v == false {
			return nil
		}
	}
	return value
}
