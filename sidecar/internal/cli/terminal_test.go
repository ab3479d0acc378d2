package cli

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/api"
)

// newTerminal returns one of 80 by 8, and what appears on it.
func newTerminal(t *testing.T) (*os.File, *bufio.Reader) {
	t.Setenv("TERM", "xterm")
	t.Setenv("NO_COLOR", "")
	screen, terminal, err := pty.Open()
	if err == nil {
		err = pty.Setsize(terminal, &pty.Winsize{Cols: 80, Rows: 8})
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = terminal.Close(), screen.Close() })
	return terminal, bufio.NewReader(screen)
}

func TestColourIsOnlyForATerminalThatWantsIt(t *testing.T) {
	for setting, want := range map[string]string{
		"TERM=xterm": "\x1b[33mWarning:\x1b[0m hot\r\n",
		"NO_COLOR=1": "Warning: hot\r\n",
		"TERM=dumb":  "Warning: hot\r\n",
	} {
		terminal, screen := newTerminal(t)
		variable, value, _ := strings.Cut(setting, "=")
		t.Setenv(variable, value)
		var file strings.Builder
		line(terminal, "Warning: %s", "hot")
		line(&file, "Warning: %s", "hot")
		if got, _ := screen.ReadString('\n'); got != want || file.String() != "Warning: hot\n" {
			t.Errorf("with %s a terminal got %q, and a file %q", setting, got, file.String())
		}
	}
}

func TestAWaitIsShownAndThenCleared(t *testing.T) {
	terminal, screen := newTerminal(t)
	done := showWait(terminal, "Reading")
	shown, _ := screen.ReadString('K')
	done()
	terminal.Close()
	rest, _ := io.ReadAll(screen)
	if !strings.HasPrefix(shown, "\rReading: ") ||
		!strings.HasSuffix(string(rest), "\r\x1b[K") {
		t.Errorf("got %q, then %q", shown, rest)
	}
}

func statusAt(second int64, names ...string) api.Status {
	status := api.Status{TakenAt: instrumentation.Known(time.Unix(second, 0)), Topologies: map[string]api.Topology{}}
	for _, name := range names {
		status.Topologies[name] = api.Topology{}
	}
	return status
}

func TestWatchRedrawsATerminalWithWhatFits(t *testing.T) {
	terminal, screen := newTerminal(t)
	ended, end := context.WithCancel(t.Context())
	end()
	status := statusAt(1, strings.Fields("a b c d e f g h")...)
	status.Topologies["last"] = api.Topology{GoalMet: instrumentation.Known(false)}
	err := watch(ended, status, nil, newWatcher(terminal, terminal, false))
	terminal.Close()
	all, _ := io.ReadAll(screen)
	got := string(all)
	if err != nil || !strings.HasPrefix(got, "\x1b[H") || strings.Count(got, "\n") > 7 ||
		!strings.Contains(got, "last  goal missed") ||
		!strings.Contains(got, "There is more") {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestWatchWritesEachReadingAndTroubleToAFileOnce(t *testing.T) {
	var out, errs strings.Builder
	show, gone := newWatcher(&out, &errs, true), errors.New("no sidecar answers")
	err := errors.Join(
		show(statusAt(1), nil),
		show(statusAt(1), nil),
		show(api.Status{}, gone),
		show(api.Status{}, gone),
		show(statusAt(2), nil),
	)
	if err != nil || strings.Count(out.String(), "\n") != 2 || errs.String() != "weir: no sidecar answers\n" {
		t.Errorf("got %q and %q, %v", out.String(), errs.String(), err)
	}
}
