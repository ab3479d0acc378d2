package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/sourcegraph/conc"
)

// progressBar shows long work on a terminal. Elsewhere, and for quick work, it prints nothing.
type progressBar struct {
	terminal io.Writer
	label    string
	next     time.Time
	shown    bool
}

func newProgressBar(w io.Writer, label string) *progressBar {
	bar := &progressBar{label: label, next: time.Now().Add(time.Second / 2)}
	if isTerminal(w) {
		bar.terminal = w
	}
	return bar
}

func (b *progressBar) show(done float64) {
	const width = 40
	if b.terminal == nil || time.Now().Before(b.next) {
		return
	}
	b.next = time.Now().Add(time.Second / 10)
	b.shown = true
	done = min(done, 1)
	fmt.Fprintf(b.terminal, "\r%s [%-*s] %3.0f%%\x1b[K", b.label, width, strings.Repeat("#", int(done*width)), 100*done)
}

func (b *progressBar) clear() {
	if b.shown {
		fmt.Fprint(b.terminal, "\r\x1b[K")
	}
}

// showWait counts the seconds of work whose length is unknown, until done is called.
func showWait(w io.Writer, label string) (done func()) {
	if !isTerminal(w) {
		return func() {}
	}
	var counting conc.WaitGroup
	ended, began := make(chan struct{}), time.Now()
	counting.Go(func() {
		bar := progressBar{terminal: w}
		defer bar.clear()
		for tick := time.Tick(time.Second); ; bar.shown = true {
			select {
			case <-ended:
				return
			case <-tick:
				fmt.Fprintf(w, "\r%s: %s\x1b[K", label, time.Since(began).Round(time.Second))
			}
		}
	})
	return func() {
		close(ended)
		counting.Wait()
	}
}
