package policyset

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

const describeTimeout = 5 * time.Second

// Idle is a policy that could be used, and is not.
type Idle struct {
	state.Program
	Description plugins.Description
	Err         error

	version string
	at      time.Time
}

// Catalog describes idle policies. It runs each file briefly, once for each change to it,
// and each minute if that failed.
type Catalog struct {
	mu    sync.Mutex
	known map[string]Idle
}

// Describe returns what a policy says of itself.
func (c *Catalog) Describe(ctx context.Context, l *Library, settings config.Config, name string) Idle {
	if description, builtin := l.builtins[name]; builtin {
		return Idle{Program: state.Program{Name: name}, Description: description}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	version := fmt.Sprint(settings.PluginDir, Stamp(settings.PluginDir, name), settings.Plugins[name])
	if idle := c.known[name]; idle.version == version && (idle.Err == nil || time.Since(idle.at) < time.Minute) {
		return idle
	}
	limited, cancel := context.WithTimeout(ctx, describeTimeout)
	defer cancel()
	b := l.newBuilder(&Set{}, Plan{Config: settings})
	defer b.next.Discard(b.old)
	idle := Idle{version: version, at: time.Now()}
	var r *Runner
	idle.Program, idle.Err = b.installed(name)
	if idle.Err == nil {
		r, idle.Err = b.runner(limited, idle.Program)
	}
	idle.Name = name
	if r != nil {
		idle.Description = r.Description
	}
	if c.known == nil {
		c.known = map[string]Idle{}
	}
	if ctx.Err() == nil {
		c.known[name] = idle
	}
	return idle
}
