package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"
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
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		bar.terminal = w
	}
	return bar
}

func (b *progressBar) show(done float64) {
	const width = 40
	if b.terminal == nil || time.Now().Before(b.next) {
		return
	}
	b.next, b.shown, done = time.Now().Add(time.Second/10), true, min(done, 1)
	fmt.Fprintf(b.terminal, "\r%s [%-*s] %3.0f%%\x1b[K", b.label, width, strings.Repeat("#", int(done*width)), 100*done)
}

func (b *progressBar) clear() {
	if b.shown {
		fmt.Fprint(b.terminal, "\r\x1b[K")
	}
}
