package engine

import (
	"log/slog"
	"time"

	"github.com/weir-sidecar/weir/plugins/coordinator"
)

// Driver makes one kind of engine available to configuration files and to the command line.
// A program lists its drivers in one place. A driver may also be a [Locator].
type Driver interface {
	// Name is the engine's key under "engine" in a configuration file, such as "storm".
	Name() string
	// NewConfig returns a pointer to a struct that holds the defaults. Its yaml tags name its keys.
	// The JSON Schema and what "weir init" writes are derived from it.
	NewConfig() Config
}

// Config is one engine's part of the configuration. It may also be a [PathResolver], an [Importer]
// and a [Restrictor]. Recordings store it as JSON, so it must not hold a secret itself.
type Config interface {
	// Validate reports every fault, and may normalize values. It connects to nothing.
	Validate(v Validator)
	// Traits returns what the rest of the configuration and the commands depend on.
	Traits() Traits
	// Capabilities returns those of the engine that Open would return.
	Capabilities() Capabilities
	// Open returns an engine that connects on first use. If that is an [io.Closer], the caller closes it.
	Open(env Environment) (Engine, error)
}

// Validator collects the faults of a configuration. Keys are whole paths, such as "engine.storm.timeout".
type Validator interface {
	// Has reports whether the file gives the key a value.
	Has(key string) bool
	// Faulty reports whether the key, or anything beneath it, already has a fault.
	Faulty(key string) bool
	// Faultf adds a fault at the key's line, unless the key has one.
	Faultf(key, format string, args ...any)
	// Warnf adds a warning, for what is valid but unwise or without effect.
	Warnf(key, format string, args ...any)
	// Entries describes the entries under "topologies".
	Entries() []Entry
}

// Entry is what an engine may need to know of an entry under "topologies".
type Entry struct {
	// Key is its path, such as "topologies[0]".
	Key string
	// Applies is set in mode apply.
	Applies bool
	// MaxWorkers is zero for no limit.
	MaxWorkers int
	// Drain is nil unless the entry sets it.
	Drain *time.Duration
}

// Traits are facts about a configured engine. The zero value suits an open cluster.
type Traits struct {
	// Authenticates is set if Weir has to prove who it is. Others then submit topologies too.
	Authenticates bool
	// SpoutsNameBrokers is set if Kafka's addresses are read from submitted topologies.
	// In a multi-tenant cluster, kafka.discover is then off by default.
	SpoutsNameBrokers bool
	// Simulated is set if there is no cluster, and the engine's clock moves by the loop's interval.
	Simulated bool
	// ZooKeeperRoot, unless empty, is the default of cluster.zookeeper.root.
	ZooKeeperRoot string
	// ForbiddenInNames holds the characters that no topology's name has. NameRule says so, in a clause.
	ForbiddenInNames, NameRule string
	// GrowthNeedsOptIn is set if an entry must opt in to more workers and to resizing some components.
	// "weir advise" then sizes as if it had.
	GrowthNeedsOptIn bool
	// AdviceNote ends the output of "weir advise". It says how exact the readings are without probes.
	AdviceNote string
}

// Environment is what the program lends to an engine.
type Environment struct {
	// Log is never nil.
	Log *slog.Logger
	// Interval is the time between the loop's calls of Observe.
	Interval time.Duration
	// StateDir is the folder of what must outlast the sidecar. An engine may write there once it runs.
	StateDir string
	// Coordinator is nil for a sidecar on its own.
	Coordinator coordinator.Coordinator
	// ZooKeeper holds the sidecar's servers and identity, for an engine that stores data there.
	// It is the Options of integration/zookeeper, which this package must not import.
	ZooKeeper any
}

// PathResolver is a [Config] with paths, which start at the configuration file's folder.
type PathResolver interface {
	// ResolvePaths calls resolve for each path, which makes it absolute unless it is empty.
	ResolvePaths(resolve func(key string, path *string))
}

// Importer is a [Config] that takes what it leaves out from one of the engine's own files.
type Importer interface {
	// ImportKey is the key that names that file.
	ImportKey() string
	// Import runs after ResolvePaths and before Validate. It may fill in the ensemble, which is nil for
	// a sidecar on its own. It returns the faults of the imported file.
	Import(v Validator, ensemble *Ensemble) error
}

// Ensemble is the ZooKeeper in which the sidecars of a cluster elect their leader.
type Ensemble struct {
	Servers []string
	Root    string
	TLS     bool
}

// Restrictor is a [Config] whose defaults trust those who submit topologies.
type Restrictor interface {
	// RestrictDefaults gives such keys their defaults for a multi-tenant cluster, except those that are set.
	RestrictDefaults(isSet func(key string) bool)
}

// Locator is a [Driver] whose cluster can be named by flags of "weir advise", "doctor" and "init".
type Locator interface {
	// Flags lists them. The first chooses this engine, and the others only go with it.
	Flags() []Flag
	// Locate returns a valid configuration for the flags' values, which are by name.
	// A flag that is not a list has exactly one, which is empty if it was not given.
	Locate(values map[string][]string) (Config, error)
}

// Flag is a command-line flag that takes text.
type Flag struct {
	Name string
	// Usage has the value's placeholder in back quotes.
	Usage string
	// List allows several values.
	List bool
}
