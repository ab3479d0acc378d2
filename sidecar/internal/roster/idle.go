package roster

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/config"
)

const describePatience = 5 * time.Second

// Idle is a policy that could be used, and is not.
type Idle struct {
	Program
	Description plugins.Description
	Err         error

	version string
	at      time.Time
}

// Catalogue describes idle policies. It runs each file briefly, once for each change to it,
// and each minute if that failed.
type Catalogue struct {
	mu    sync.Mutex
	known map[string]Idle
}

// Describe returns what a policy says of itself.
func (c *Catalogue) Describe(ctx context.Context, l *Library, settings config.Config, name string) Idle {
	if description, builtin := l.builtins[name]; builtin {
		return Idle{Program: Program{Name: name}, Description: description}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	version := fmt.Sprint(settings.PluginDir, Stamp(settings.PluginDir, name), settings.Plugins[name])
	if idle := c.known[name]; idle.version == version && (idle.Err == nil || time.Since(idle.at) < time.Minute) {
		return idle
	}
	limited, cancel := context.WithTimeout(ctx, describePatience)
	defer cancel()
	b := l.newBuilder(&Lineup{}, Plan{Config: settings})
	defer b.next.Discard(b.old)
	idle := Idle{version: version, at: time.Now()}
	var r *Runner
	if idle.Program, idle.Err = b.installed(name); idle.Err == nil {
		r, idle.Err = b.runner(limited, idle.Program)
	}
	if idle.Name = name; r != nil {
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
