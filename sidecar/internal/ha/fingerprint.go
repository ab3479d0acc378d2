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

// fingerprintOf hashes the settings that affect decisions, so that hosts can compare them.
func fingerprintOf(c *config.Config) string {
	topologies := withHistoryChecksums(c.Topologies)
	return digestOf([]any{c.Interval, c.WarmUp, c.RestartsAtOnce, c.Plugins, c.Tenants, c.Classes, topologies})
}

// withHistoryChecksums replaces each history's rates with a checksum: they are too many to encode for each heartbeat.
// It leaves out the file that they were read from, which may differ by host.
func withHistoryChecksums(entries []config.Topology) []config.Topology {
	entries = slices.Clone(entries)
	for i := range entries {
		entry := &entries[i]
		if !entry.History.HasQuery() {
			entry.History = nil
		}
		if len(entry.Past.Rates) > 0 {
			rates, _ := binary.Append(nil, binary.LittleEndian, entry.Past.Rates)
			entry.Past.Start = entry.Past.Start.UTC()
			entry.Past.Rates = []float64{float64(crc32.ChecksumIEEE(rates))}
		}
	}
	return entries
}
