package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/weir-sidecar/weir/sidecar/api"
)

// watcher shows a status, or why there is none.
type watcher func(status api.Status, readErr error) error

// watch keeps polling while the sidecar restarts, since that is when people watch it.
func watch(ctx context.Context, first api.Status, read func(context.Context) (api.Status, error), show watcher) error {
	err := show(first, nil)
	for tick := time.Tick(time.Second); err == nil; {
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
		if status, readErr := read(ctx); ctx.Err() == nil {
			err = show(status, readErr)
		}
	}
	return err
}

func newWatcher(out, errs io.Writer, asJSON bool) watcher {
	if !asJSON && isTerminal(out) {
		return redrawing(out.(*os.File))
	}
	return appending(out, errs, asJSON)
}

// appending writes each new reading or error once.
func appending(out, errs io.Writer, asJSON bool) watcher {
	var last string
	return func(status api.Status, readErr error) error {
		takenAt := status.TakenAt.Or(time.Time{}).UnixNano()
		state := fmt.Sprint(takenAt, status.EngineError, status.JournalError, status.Paused, readErr)
		if state == last {
			return nil
		}
		last = state
		switch {
		case readErr != nil:
			line(errs, "weir: %s", readErr.Error())
			return nil
		case asJSON:
			return json.NewEncoder(out).Encode(status)
		}
		printCurrentStatus(out, status)
		_, err := fmt.Fprintln(out)
		return err
	}
}

// frame is what a terminal will show, gathered so that it is drawn in one write.
type frame struct{ strings.Builder }

func redrawing(terminal *os.File) watcher {
	return func(status api.Status, readErr error) error {
		var f frame
		if readErr != nil {
			line(&f, "Warning: %s. Still trying.", readErr.Error())
		} else {
			printCurrentStatus(&f, status)
		}
		text := f.String()
		if width, height, err := term.GetSize(int(terminal.Fd())); err == nil && width > 0 && height > 0 {
			if clip(text, width, height) != text && len(status.Topologies) > 1 {
				f.Reset()
				printBriefStatus(&f, status)
				text = f.String()
			}
			text = clip(text, width, height)
		}
		_, err := io.WriteString(terminal, "\x1b[H\x1b[J"+text)
		return err
	}
}

// printBriefStatus has a line for each topology, and those in trouble first.
func printBriefStatus(w io.Writer, status api.Status) {
	if !printStatusHeader(w, status, cmp.Or(status.Now, time.Now())) {
		return
	}
	order := []string{"goal missed", "behind", "no readings", "-", "goal met"}
	rank := func(name string) int { return slices.Index(order, briefVerdict(status.Topologies[name])) }
	columns := newColumns(w)
	worstFirst := func(a, b string) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a, b)) }
	for _, name := range slices.SortedFunc(maps.Keys(status.Topologies), worstFirst) {
		t := status.Topologies[name]
		reason := cmp.Or(t.Decision, &api.Decision{}).Reason
		line(columns, "%s\t%s\t%s\t%s", name, briefVerdict(t), figure("%.0f/s", t.Emitted), reason)
	}
	_ = columns.Flush()
}

func briefVerdict(t api.Topology) string {
	switch met, known := t.GoalMet.Get(); {
	case known && !met:
		return "goal missed"
	case t.Behind.Or(false):
		return "behind"
	case t.FaultyReading != "":
		return "no readings"
	case met:
		return "goal met"
	}
	return "-"
}

// clip keeps the top from scrolling away, as it holds the warnings.
func clip(text string, width, height int) string {
	rows := func(text string) int {
		return 1 + max(utf8.RuneCountInString(strings.TrimSuffix(text, "\n"))-1, 0)/width
	}
	const more = "There is more; name a topology, or leave out --watch.\n"
	// The cursor takes a row too.
	room, end := height-1-rows(more), 0
	for l := range strings.Lines(text) {
		room -= rows(l)
		if room < 0 {
			return text[:end] + more
		}
		end += len(l)
	}
	return text
}
