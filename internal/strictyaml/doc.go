// Package strictyaml reads the YAML files that people write, and reports all their
// faults at once, each with its file, line and key.
//
// # Types
//
// A file is decoded into structs (the fields with a yaml tag, those of embedded structs
// included), pointers, slices, maps with any scalar key, strings, booleans, numbers,
// [time.Duration], [Enum] and [encoding.TextUnmarshaler]. An empty interface receives
// what encoding/json would give it: float64, string, bool, []any or map[string]any.
//
// # Tolerance
//
// Whatever has one meaning is accepted: UTF-8 or UTF-16, any line ends, non-breaking
// spaces as indentation, quoted numbers, 1_000, 1e3, yes and no, one scalar in place of
// a list, anchors and merge keys. A key with an empty value counts as left out.
// Top-level keys that start with "x-" are ignored, as a place for anchors.
// Whatever has two meanings, such as 010 or 1,000, is a fault.
//
// # Paths
//
// A path names a key as the faults do: "topologies[0].limits.executors".
//
// # Limits
//
// A file may have 1 MiB and nest 64 deep. With its aliases expanded it may hold
// 250,000 keys and values, or 32 MiB of them, each counted with its path.
package strictyaml

const (
	maxFileSize     = 1 << 20
	maxDepth        = 64
	maxNodes        = 250_000
	maxExpandedSize = 32 << 20
)
