package policyset

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/host"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

func atSecond(second int) instrumentation.Snapshot {
	return instrumentation.Snapshot{TakenAt: time.Unix(1e6+int64(second), 0)}
}

func TestAPolicyThatKeepsFailingIsRestartedAfterTwiceAsLongEachTime(t *testing.T) {
	f := newFixture(t, state.NewRecords())
	r := f.runner("first")
	launch := r.env.Launch
	f.launched[0].err = host.ErrUnresponsive
	var now int
	var restarts []int
	r.env.Launch = func(ctx context.Context, program host.Program) (Process, error) {
		process, err := launch(ctx, program)
		process.(*fakeProcess).err = host.ErrUnresponsive
		restarts = append(restarts, now)
		return process, err
	}
	for now = range 200 {
		if _, err := r.Propose(t.Context(), atSecond(now)); !errors.Is(err, host.ErrUnresponsive) {
			t.Fatalf("second %d: got %v", now, err)
		}
	}
	if want := []int{1, 3, 7, 15, 31, 63, 123, 183}; !slices.Equal(restarts, want) {
		t.Errorf("restarted at %v, want %v", restarts, want)
	}
	f.wantRunning("")
}

func TestARestartedPolicyGetsItsLastExportedState(t *testing.T) {
	f := newFixture(t, state.NewRecords())
	r := f.runner("first")
	f.launched[0].learned = []byte("saved")
	f.check(r.export(t.Context(), time.Minute))
	f.launched[0].err = host.ErrUnresponsive
	_, _ = r.Propose(t.Context(), atSecond(0))
	_, err := r.Propose(t.Context(), atSecond(1))
	f.check(err)
	if got := string(f.launched[1].learned); got != "saved+" {
		t.Errorf("it knows %q", got)
	}
	if h := r.Health(); h.Failure != nil || !errors.Is(h.LastFailure, host.ErrUnresponsive) || h.Restarts != 1 {
		t.Errorf("its health is %+v", h)
	}
}

func TestAPolicyThatAnswersWithAnErrorKeepsItsProcess(t *testing.T) {
	f := newFixture(t, state.NewRecords())
	f.launched[0].err = errors.New("cannot model it")
	if _, err := f.runner("first").Propose(t.Context(), atSecond(0)); !errors.Is(err, f.launched[0].err) {
		t.Errorf("got %v", err)
	}
	f.wantRunning("first")
}

func TestAStoppedPolicyIsNeverStartedAgain(t *testing.T) {
	f := newFixture(t, state.NewRecords())
	f.runner("first").Stop()
	if _, err := f.runner("first").Propose(t.Context(), atSecond(0)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	f.wantRunning("")
}
