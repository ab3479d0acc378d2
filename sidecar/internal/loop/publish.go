package loop

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/status"
)

// statusBoard holds the latest status, for any goroutine to read.
type statusBoard struct {
	process *Process
	current atomic.Pointer[api.Status]
	// replacing is held to replace it, which a pause does from outside the loop.
	replacing sync.Mutex
	// describer is the loop's own.
	describer status.Describer
}

func newStatusBoard(process *Process) *statusBoard {
	b := &statusBoard{process: process}
	b.current.Store(new(status.Empty()))
	return b
}

func (b *statusBoard) latest() api.Status { return *b.current.Load() }

func (b *statusBoard) showPauses() {
	b.replacing.Lock()
	defer b.replacing.Unlock()
	next := b.latest()
	next.Paused = status.Pauses(b.process.Pauses())
	b.current.Store(&next)
}

// replace announces only what has changed, so that a quiet cycle logs nothing.
func (b *statusBoard) replace(next api.Status) {
	b.replacing.Lock()
	next.Paused = status.Pauses(b.process.Pauses())
	before := b.current.Swap(&next)
	b.replacing.Unlock()
	for _, warning := range next.Warnings {
		if !slices.Contains(before.Warnings, warning) {
			b.process.Log.Warn(warning)
		}
	}
	events := b.process.Events
	const unreadable = "cannot read the cluster; will keep trying"
	events.Health(before.EngineError, next.EngineError, unreadable, "the cluster answers again")
	events.Health(before.JournalError, next.JournalError, "nothing will be changed", "the journal can be written again")
}

// publishTopologies shows the topologies as the core has them now.
func (l *Loop) publishTopologies() {
	next := l.Status()
	if l.core.IsObserving() {
		next.TakenAt, next.EngineError = instrumentation.Known(l.observer.takenAt), ""
	}
	next.Topologies = l.status.describer.Topologies(l.core.Topologies())
	Access{loop: l}.addTuning(next.Topologies)
	l.publish(next)
}

func (l *Loop) publish(next api.Status) {
	next.Warnings, next.JournalError = l.Warnings(), ""
	if err := l.core.JournalError(); err != nil {
		next.JournalError = err.Error()
	}
	l.status.replace(next)
	if l.options.Published != nil {
		l.options.Published(Access{loop: l})
	}
}

// Warnings says what is wrong at present. It may be called from any goroutine.
func (l *Loop) Warnings() []string {
	warnings := []string{}
	if l.options.Warnings != nil {
		warnings = append(warnings, l.options.Warnings()...)
	}
	if err := l.recorder.failure(); err != nil {
		warnings = append(warnings, fmt.Sprint("Nothing is being recorded: ", err))
	}
	warnings = append(warnings, l.observer.histories.Warnings()...)
	refused := l.Policies().RefusedFiles()
	for _, name := range slices.Sorted(maps.Keys(refused)) {
		warnings = append(warnings, fmt.Sprintf("The new file of %s is not used: %s", name, refused[name]))
	}
	return warnings
}
