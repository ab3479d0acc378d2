package host

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/internal/filltest"
)

func TestEveryFieldCrossesToTheSubprocessAndBack(t *testing.T) {
	description := filltest.Full[plugins.Description]()
	p := start(t, description.Name)
	proposals, err := p.Propose(t.Context(), filltest.Full[instrumentation.Snapshot]())
	must(t, err)
	diff := filltest.Diff(description, p.Description()) + filltest.Diff(filltest.Full[[]plugins.Proposal](), proposals)
	if diff != "" {
		t.Error(diff)
	}
}

func TestKindAndScopeHaveDefaults(t *testing.T) {
	p := start(t, "puppet")
	proposal, err := command(t.Context(), p, "hold")
	must(t, err)
	if scopes := p.Description().Scopes; proposal.Kind != plugins.Corrective ||
		!slices.Equal(scopes, []plugins.Scope{plugins.TopologyScope}) {
		t.Errorf("got %q and %q", proposal.Kind, scopes)
	}
}

func TestAnErrorOrPanicFailsOnlyItsCall(t *testing.T) {
	p := start(t, "puppet")
	for what, cause := range map[string]string{"fail": "policy puppet: no idea", "panic": "panic: out of range"} {
		_, err := command(t.Context(), p, what)
		wantError(t, err, cause)
		if errors.Is(err, ErrUnresponsive) {
			t.Errorf("%v calls for a new process", err)
		}
	}
	if proposal, err := command(t.Context(), p, "garble"); err != nil || proposal.Text != "\uFFFD" {
		t.Errorf("got %q, %v", proposal.Text, err)
	}
}

func TestACrashIsUnresponsive(t *testing.T) {
	p := start(t, "puppet")
	for _, what := range []string{"crash", "hold"} {
		if _, err := command(t.Context(), p, what); !errors.Is(err, ErrUnresponsive) {
			t.Errorf("%s: got %v", what, err)
		}
		eventually(t, "the exit to be noticed", p.Exited)
	}
}

func TestAHangIsUnresponsive(t *testing.T) {
	p := start(t, "puppet")
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := command(ctx, p, "hang"); !errors.Is(err, ErrUnresponsive) {
		t.Errorf("got %v", err)
	}
	p.Stop()
	if !p.Exited() {
		t.Error("it outlived Stop")
	}
}

func TestStateTravelsUpToItsLimit(t *testing.T) {
	p := start(t, "puppet")
	state := []byte("learned\x00\xff")
	must(t, p.ImportState(t.Context(), state))
	if got, err := p.ExportState(t.Context()); err != nil || !bytes.Equal(got, state) {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
	wantError(t, p.ImportState(t.Context(), []byte("corrupt")), "unknown format")
	must(t, p.ImportState(t.Context(), make([]byte, plugins.MaxState+1)))
	_, err := p.ExportState(t.Context())
	wantError(t, err, "over the limit")
}

func TestTheOptionalMethodsMayBeMissing(t *testing.T) {
	p := start(t, filltest.Full[plugins.Description]().Name)
	must(t, p.ImportState(t.Context(), []byte("learned")))
	if state, err := p.ExportState(t.Context()); len(state) != 0 || err != nil {
		t.Errorf("got %q, %v", state, err)
	}
	if options, faults, err := p.CheckOptions(t.Context(), nil); len(options) != 2 || faults != nil || err != nil {
		t.Errorf("got %v, %v, %v", options, faults, err)
	}
}

func TestTheHostsEnvironmentStaysBehind(t *testing.T) {
	t.Setenv("KAFKA_PASSWORD", "hunter2")
	proposal, err := command(t.Context(), start(t, "puppet"), "environment")
	must(t, err)
	if !strings.Contains(proposal.Text, "PATH=") || strings.Contains(proposal.Text, "hunter2") {
		t.Error("want PATH and no password")
	}
}
