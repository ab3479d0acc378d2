package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/weir-sidecar/weir/sidecar/api"
)

// watcher shows a status, or why there is none.
type watcher func(status api.Status, trouble error) error

// watch outlasts a sidecar that restarts, since that is when people look.
func watch(ctx context.Context, first api.Status, read func(context.Context) (api.Status, error), show watcher) error {
	err := show(first, nil)
	for tick := time.Tick(time.Second); err == nil; {
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
		if status, trouble := read(ctx); ctx.Err() == nil {
			err = show(status, trouble)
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

// appending writes each reading once, and each trouble once.
func appending(out, errs io.Writer, asJSON bool) watcher {
	var last string
	return func(status api.Status, trouble error) error {
		takenAt := status.TakenAt.Or(time.Time{}).UnixNano()
		news := fmt.Sprint(takenAt, status.EngineError, status.JournalError, status.Paused, trouble)
		if news == last {
			return nil
		}
		switch last = news; {
		case trouble != nil:
			line(errs, "weir: %s", trouble.Error())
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
	return func(status api.Status, trouble error) error {
		var f frame
		if trouble != nil {
			line(&f, "Warning: %s. Still trying.", trouble.Error())
		} else {
			printCurrentStatus(&f, status)
		}
		text := f.String()
		if width, height, err := term.GetSize(int(terminal.Fd())); err == nil && width > 0 && height > 0 {
			text = clip(text, width, height)
		}
		_, err := io.WriteString(terminal, "\x1b[H\x1b[J"+text)
		return err
	}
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
		if room -= rows(l); room < 0 {
			return text[:end] + more
		}
		end += len(l)
	}
	return text
}
