package sidecar

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/recording"
	"github.com/weir-sidecar/weir/sidecar/internal/scenario"
)

const allMine = "topologies: [{match: '*', policy: mine}]"

func isRunning(pid int) bool { return syscall.Kill(pid, 0) == nil }

func TestANewFileTakesOverWithTheStateAndCanBeRolledBack(t *testing.T) {
	l := newLive(t).start(allMine)
	l.await("some learning", func() bool { return l.awaitCalls("other", "v1") >= 3 })
	old := l.mine()
	l.install("mine", "v2")
	if calls := l.awaitCalls("other", "v2"); calls < 4 {
		t.Errorf("it began again, at %d", calls)
	}
	l.await("the old process to end", func() bool { return !isRunning(old.PID.Or(0)) })

	if back := must(l.Rollback(t.Context(), "other"))(t); back.Version != "v1" || back.SHA256 != old.SHA256 {
		t.Errorf("rolled back to %+v", back)
	}
	before := l.awaitCalls("other", "v1")
	l.stop()
	l.start(allMine)
	if calls := l.awaitCalls("other", "v1"); calls <= before || l.awaitCalls("acme-a", "v2") <= before {
		t.Errorf("after a restart it knows of %d calls, where it knew of %d", calls, before)
	}
	l.install("mine", "v3")
	l.awaitCalls("other", "v3")
}

func TestAChoiceHoldsUntilTheFileSaysSomethingNew(t *testing.T) {
	const entry = "topologies: [{match: '*', policy: ds2%s}]"
	l := newLive(t).start(fmt.Sprintf(entry, ""))
	_, err := l.Rollback(t.Context(), "other")
	wantRefusal(t, err, http.StatusBadRequest, "no other policy")
	must(l.set("other", "mine", map[string]any{"size": "2"}))(t)
	must(l.set("other", "mine", map[string]any{"mood": "calm"}))(t)
	if back := must(l.Rollback(t.Context(), "other"))(t); fmt.Sprint(back.Options) != "map[size:2]" {
		t.Errorf("options %v", back.Options)
	}
	l.stop()
	l.start(fmt.Sprintf(entry, ", limits: {settle: 5m}"))
	l.awaitCalls("other", "v1")
	if l.topology("acme-a").Policy != "ds2" || !l.mine().Uses[0].Chosen {
		t.Errorf("uses %+v", l.mine().Uses)
	}
	l.configure(fmt.Sprintf(entry, ", options: {target_utilization: 0.7}"))
	must(l.Reload(t.Context()))(t)
	if l.topology("other").Policy != "ds2" || l.mine().Health != "idle" || l.mine().Version != "v1" {
		t.Errorf("%s, and mine is %+v", l.topology("other").Policy, l.mine())
	}
}

func TestAFailedSwapLeavesTheOldPolicyDeciding(t *testing.T) {
	l := newLive(t).start(allMine)
	l.awaitCalls("other", "v1")
	pid := l.mine().PID
	l.install("brittle", "brittle")
	l.install("../outside", "v9")
	l.write("plugins/chatty", "#!/bin/sh\necho hello\n")
	l.write("plugins/future", "#!/bin/sh\necho '1|2|unix|/nowhere|grpc|'\nexec sleep 60\n")
	l.write("plugins/ancient", "#!/bin/sh\necho '1|1|unix|/nowhere|netrpc|'\nexec sleep 60\n")
	l.write("plugins/broken", "#!/bin/sh\necho 'no such module' >&2\nsleep 0.2\n")
	for policy, cause := range map[string]string{
		"mien": `did you mean "mine"`, "../outside": "is not one of", l.path("outside"): "is not one of",
		"chatty": "not a Weir policy", "future": "speaks version 2 of the protocol", "ancient": "netrpc",
		"broken": "no such module", "brittle": "hand over state",
	} {
		_, err := l.set("other", policy, nil)
		wantRefusal(t, err, http.StatusUnprocessableEntity, cause)
	}
	_, err := l.set("other", "mine", map[string]any{"size": 99})
	wantRefusal(t, err, http.StatusUnprocessableEntity, "option size: must be at most 50")
	for body, cause := range map[string]string{
		"topologies: [{match: '*', polcy: ds2}]": `weir.yaml:4: topologies[0].polcy`,
		allMine + "\nstate_dir: elsewhere":       "state_dir takes a restart",
	} {
		l.configure(body)
		_, err = l.Reload(t.Context())
		wantRefusal(t, err, http.StatusBadRequest, cause)
	}
	l.write("plugins/mine", "not a program")
	l.await("the refusal", func() bool { return strings.Contains(l.mine().FileError, "exec format error") })
	l.await("the warning", func() bool { return len(l.sidecar.Status().Warnings) == 1 })

	before := l.awaitCalls("other", "v1")
	l.await("more decisions", func() bool { return l.awaitCalls("other", "v1") > before })
	if l.mine().PID != pid {
		t.Error("the old process was restarted")
	}
	l.install("forgetful", "forgetful")
	notes := must(l.set("other", "forgetful", nil))(t).Notes
	if len(notes) != 1 || !strings.Contains(notes[0], "starts afresh") {
		t.Errorf("notes %q", notes)
	}
}

func TestAPinnedPolicyRunsOnlyWithItsChecksum(t *testing.T) {
	l := newLive(t)
	pinned := func() string {
		return fmt.Sprintf("%s\nplugins: {mine: {sha256: '%x'}}", allMine,
			sha256.Sum256(must(os.ReadFile(l.path("plugins/mine")))(t)))
	}
	l.start(pinned()).awaitCalls("other", "v1")
	l.install("mine", "v2")
	l.await("the refusal", func() bool { return strings.Contains(l.mine().FileError, "not in plugins.mine.sha256") })
	_, err := LoadConfig(t.Context(), l.path("weir.yaml"), nil, []engine.Driver{scenario.Driver{}})
	if err == nil || !strings.Contains(err.Error(), "checksum") {
		t.Errorf("the check says %v", err)
	}
	l.configure(pinned())
	must(l.Reload(t.Context()))(t)
	l.awaitCalls("other", "v2")
}

func TestAShadowIsRecordedAndNeverApplied(t *testing.T) {
	l := newLive(t).start("topologies: [{match: other, policy: ds2, mode: apply, shadow: mine}]")
	l.await("agreement", func() bool {
		s := l.topology("other").Shadows
		return len(s) == 1 && s[0].Agrees.Or(false) && s[0].Compared > 0
	})
	request := api.SetShadow{
		SetPolicy: api.SetPolicy{Topology: "other", Policy: "mine", Options: map[string]any{"size": 7}},
	}
	must(l.SetShadow(t.Context(), request))(t)
	l.await("disagreement", func() bool { return l.topology("other").Shadows[0].Disagreed >= 2 })
	if other := l.topology("other"); other.Shadows[0].Targets[0].To != 7 || len(other.Actions) > 0 {
		t.Errorf("shadows %+v, actions %+v", other.Shadows, other.Actions)
	}
	differences := must(l.Detail(t.Context(), "other"))(t).Policies["mine"].Differences
	if len(differences) != 1 || differences[0].Cycles < 2 || differences[0].Shadow.Targets[0].To != 7 ||
		len(differences[0].Policy.Targets) > 0 {
		t.Errorf("the differences are %+v", differences)
	}
	recorded := false
	for e, err := range recording.Read(l.path("state")) {
		check(t, err)
		recorded = recorded ||
			slices.ContainsFunc(e.Decisions["other"].Shadows, func(s api.Shadow) bool { return !s.Agrees.Or(true) })
	}
	if !recorded {
		t.Error("its proposal is not in the recording")
	}

	// Promoted, it keeps its process and its options.
	pid := l.mine().PID
	if now := must(l.set("other", "mine", nil))(t); len(now.Shadows) > 0 || l.mine().PID != pid {
		t.Errorf("now %+v", now)
	}
	l.await("its action", func() bool { return l.topology("other").Executors["work"] == 7 })
	_, err := l.set("acme-a", "mine", nil)
	wantRefusal(t, err, http.StatusBadRequest, "only watched")
}

func TestAPolicyInTroubleShowsInHealthAndIsRestarted(t *testing.T) {
	t.Parallel()
	const longTimeout = "plugins: {mine: {timeout: 1m}}"
	limits := map[string]string{
		"leak": "plugins: {mine: {memory_mb: 150}}", "flood1": longTimeout, "flood2": longTimeout,
	}
	for mood, cause := range map[string]string{
		"crash": "its process has ended", "hang": "does not answer in time", "stop": "does not answer in time",
		"flood1": "floods its output", "flood2": "floods its output", "leak": "over its limit of 150",
	} {
		t.Run(mood, func(t *testing.T) {
			entries := "topologies: [{match: other, policy: mine, options: {mood: " + mood + "}}, {match: '*'}]\n"
			l := newLive(t).start(entries + limits[mood])
			l.await("its health to show it", func() bool { return strings.Contains(l.mine().LastError, cause) })
			l.await("its restart", func() bool { return l.mine().Restarts > 0 })
			l.awaitDecision("acme-a", "steady")
			if mood == "crash" {
				must(l.set("other", "mine", map[string]any{"mood": "calm"}))(t)
				l.awaitCalls("other", "v1")
			}
		})
	}
}

func TestAPolicyThatPrintsGoesOn(t *testing.T) {
	l := newLive(t).start("topologies: [{match: other, policy: mine, options: {mood: print}}]")
	l.await("three calls", func() bool { return l.awaitCalls("other", "v1") >= 3 && l.mine().Printed >= 6 })
	if p := l.mine(); p.Restarts > 0 || p.LastError != "" {
		t.Errorf("%+v", p)
	}
}

// The hung call never ends here, so whatever happens meanwhile did not wait for it.
func TestAHungPolicyDelaysNoOtherAndCanBeSwappedOut(t *testing.T) {
	l := newLive(t)
	l.install("also", "v1")
	l.start("topologies: [{match: other, policy: mine, options: {mood: hang}}, " +
		"{match: '*', mode: apply, policy: also}]\nplugins: {mine: {timeout: 1h}}")
	l.awaitDecision("other", "policy_slow")
	must(l.set("acme-a", "also", map[string]any{"size": 5}))(t)
	l.await("the other policy's action", func() bool { return l.topology("acme-a").Executors["work"] == 5 })
	hung := l.mine()
	must(l.set("other", "ds2", nil))(t)
	if hung.Health != "slow" {
		t.Errorf("it was %s", hung.Health)
	}
	l.awaitDecision("other", "steady")
}

func TestANewFileAndItsNewOptionsComeTogether(t *testing.T) {
	l := newLive(t).start("topologies: [{match: '*', policy: mine, options: {mood: calm}}]")
	l.install("mine", "renamed")
	l.configure("topologies: [{match: '*', policy: mine, options: {temper: calm}}]")
	must(l.Reload(t.Context()))(t)
	l.awaitCalls("other", "renamed")

	// And a bad file holds up no other change, not even that of the token.
	l.write("plugins/mine", "not a program")
	l.configure("topologies: [{match: '*', mode: apply, policy: mine, options: {temper: calm}}]")
	if notes := must(l.Reload(t.Context()))(t).Notes; l.topology("other").Mode != "apply" || len(notes) != 1 {
		t.Errorf("notes %q", notes)
	}
	l.configure("topologies: [{match: '*', policy: none}]")
	l.write("state/token", "\uFEFFanother\r\n")
	_, err := l.Reload(t.Context())
	wantRefusal(t, err, http.StatusUnprocessableEntity, "none")
	l.Client = must(api.Locate("127.0.0.1:0", l.path("state")))(t)
	if l.Token != "another" {
		t.Errorf("the token is read as %q", l.Token)
	}
	must(l.Pause(t.Context(), ""))(t)
}

func TestEachFileKeepsItsOwnState(t *testing.T) {
	const shadowed = "topologies: [{match: '*', policy: mine, shadow: next}]"
	l := newLive(t)
	l.install("next", "forgetful")
	l.start(shadowed).await("some learning", func() bool { return l.awaitCalls("other", "v1") >= 3 })
	l.stop()
	if calls := l.start(shadowed).awaitCalls("other", "v1"); calls < 4 {
		t.Errorf("after a restart beside a shadow it knows of %d calls", calls)
	}
	l.install("mine", "forgetful")
	l.awaitCalls("other", "forgetful")
	must(l.Rollback(t.Context(), "other"))(t)
	if calls := l.awaitCalls("other", "v1"); calls < 5 {
		t.Errorf("after a rollback it knows of %d calls", calls)
	}
	if now := must(l.set("other", "mine", map[string]any{"mood": "calm"}))(t); now.Version != "v1" {
		t.Errorf("new options undid the rollback: %+v", now)
	}
}

func TestAChoiceOutlastsASpoiltFile(t *testing.T) {
	const entry = "topologies: [{match: '*'}]"
	l := newLive(t).start(entry)
	must(l.set("other", "mine", nil))(t)
	l.stop()
	l.write("plugins/mine", "not a program")
	l.start(entry).awaitCalls("other", "v1")
	l.install("mine", "v2")
	l.awaitCalls("other", "v2")
}

func TestASharedPolicysFailureTellsATenantNothing(t *testing.T) {
	l := newLive(t).start("tenants: [{name: acme, match: acme-*}]\n" +
		"topologies: [{match: other, policy: mine, options: {mood: gossip}}, " +
		"{match: acme-a, policy: mine}, {match: acme-b, shadow: mine}]")
	text := l.awaitDecision("acme-a", "policy_failed")
	if strings.Contains(text, "other") || !strings.Contains(l.mine().Error, "cannot model other") {
		t.Error(text)
	}
	l.await("the shadow", func() bool { return len(l.topology("acme-b").Shadows) > 0 })
	if shadow := l.topology("acme-b").Shadows[0]; shadow.Compared > 0 || shadow.Agrees.Or(false) {
		t.Errorf("a shadow that fails: %+v", shadow)
	}
	l.install("mine", "renamed")
	_, err := l.as("acme").SetPolicy(t.Context(), api.SetPolicy{Topology: "acme-b", Policy: "mine"})
	wantRefusal(t, err, http.StatusUnprocessableEntity, "the operator's log")
}

func TestAPolicyKeepsItsOptionsThroughSwapsAndShadows(t *testing.T) {
	const entry = "topologies: [{match: '*', policy: ds2, options: {target_utilization: %v}}]"
	l := newLive(t).start(fmt.Sprintf(entry, 0.5))
	l.awaitDecision("other", "")
	ds2 := api.SetPolicy{Topology: "other", Policy: "ds2"}
	want := func(when string, utilization float64) {
		t.Helper()
		options := must(l.Detail(t.Context(), "other"))(t).Policies["ds2"].Options
		if options["target_utilization"] != utilization {
			t.Errorf("%s it has %v, want %v", when, options, utilization)
		}
	}
	must(l.set("other", "mine", nil))(t)
	must(l.SetShadow(t.Context(), api.SetShadow{SetPolicy: ds2}))(t)
	want("as a shadow", 0.5)
	must(l.SetPolicy(t.Context(), ds2))(t)
	want("promoted", 0.5)

	must(l.set("other", "ds2", map[string]any{"target_utilization": "0.6"}))(t)
	must(l.SetPolicy(t.Context(), ds2))(t)
	want("swapped for itself", 0.6)
	must(l.set("other", "mine", nil))(t)
	l.stop()
	l.start(fmt.Sprintf(entry, 0.5)).awaitDecision("other", "")
	must(l.SetPolicy(t.Context(), ds2))(t)
	want("after another policy and a restart", 0.6)
	must(l.SetPolicy(t.Context(), api.SetPolicy{Topology: "other", Policy: "ds2", Reset: true}))(t)
	want("reset", 0.5)
	must(l.Rollback(t.Context(), "other"))(t)
	want("rolled back", 0.6)

	must(l.set("other", "mine", nil))(t)
	l.configure(fmt.Sprintf(entry, 0.7))
	must(l.Reload(t.Context()))(t)
	must(l.SetPolicy(t.Context(), ds2))(t)
	want("after the file has changed", 0.7)
}

func TestAPromotedShadowDoesNotComeBack(t *testing.T) {
	l := newLive(t).start("topologies: [{match: other, policy: ds2, shadow: mine}]")
	l.await("the shadow", func() bool { return len(l.topology("other").Shadows) == 1 })
	notes := must(l.set("other", "mine", nil))(t).Notes
	if !slices.Contains(notes, "mine is no longer a shadow.") || len(l.topology("other").Shadows) > 0 {
		t.Errorf("notes %q, shadows %+v", notes, l.topology("other").Shadows)
	}
	if now := must(l.set("other", "ds2", nil))(t); len(now.Shadows) > 0 {
		t.Errorf("the shadows are %q", now.Shadows)
	}
}
