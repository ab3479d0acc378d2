package storm

import (
	"errors"
	"fmt"
	"time"

	"github.com/weir-sidecar/weir/internal/endpoint"
	"github.com/weir-sidecar/weir/plugins/engine"
)

// Driver offers Storm as engine.storm, and by the flag --nimbus.
type Driver struct{}

// Name implements [engine.Driver].
func (Driver) Name() string { return "storm" }

// NewConfig returns a [*Config].
func (Driver) NewConfig() engine.Config { return defaultConfig() }

func defaultConfig() *Config {
	return &Config{Timeout: 5 * time.Second, WorkerUsers: []string{"storm"}}
}

// Flags implements [engine.Locator].
func (Driver) Flags() []engine.Flag {
	return []engine.Flag{{Name: "nimbus", Usage: "Nimbus's `HOST:PORT`; several may be given", List: true}}
}

// Locate implements [engine.Locator].
func (Driver) Locate(values map[string][]string) (engine.Config, error) {
	c := defaultConfig()
	for _, seed := range values["nimbus"] {
		address, err := endpoint.WithPort(seed, defaultNimbusPort)
		if err != nil {
			return nil, fmt.Errorf("--nimbus: %w", err)
		}
		c.Nimbus = append(c.Nimbus, address)
	}
	if len(c.Nimbus) == 0 {
		return nil, errors.New("--nimbus: no address is given")
	}
	return c, nil
}
