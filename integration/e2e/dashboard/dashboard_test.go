//go:build cluster

// Package dashboard_test drives the dashboard in a real browser, against a real sidecar on the simulator.
package dashboard_test

import (
	"context"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/weir-sidecar/weir/integration/e2e/internal/browser"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/sidecar/api"
)

const configuration = `interval: 1s
warm_up: 1s
topologies:
  - {match: clicks, mode: apply, shadow: [ds2, dhalion-reactive], goal: {latency: {p99: 250ms}}}
  - {match: billing, goal: {backlog_age: 2s}, class: gold}
  - {match: search, mode: apply, drain: 1s, policy: tune-bayes, options: {budget: 4, min_throughput: 500, ` +
	`trial: 4s, warm_up: 1s}, limits: {trials_per_day: 20, settle: 1s}}
`

type visit struct {
	browser.Visit
	rig *rig.Rig
}

func begin(t *testing.T) *visit {
	v := &visit{Visit: browser.Begin(t)}
	var err error
	v.rig, err = rig.Prepare("../../..")
	v.Check(err)
	t.Cleanup(func() { v.Check(v.rig.Stop(nil)) })
	return v
}

func (v *visit) do(steps ...browser.Step) { v.Helper(); v.Check(v.Do(steps...)) }

func (v *visit) holds(condition string) bool {
	v.Helper()
	met, err := v.Holds(condition)
	v.Check(err)
	return met
}

// looksRight checks a page on a phone and on a desk, in the dark and in the light.
func (v *visit) looksRight(page string) {
	v.Helper()
	for _, screen := range []struct {
		width  int64
		scheme string
	}{{390, "dark"}, {1280, "light"}} {
		v.do(browser.Screen(screen.width, screen.scheme))
		v.Check(v.Await("document.documentElement.scrollWidth <= innerWidth"))
		v.Check(
			v.Await(
				fmt.Sprintf("(parseInt(getComputedStyle(document.body).backgroundColor.slice(4)) < 128) === %v",
					screen.scheme == "dark"),
			),
		)
		v.Check(v.Shoot(page + "-" + screen.scheme))
	}
}

// overviewIsATable checks what the browser would ensure by itself, were the rows not laid out one by one.
func (v *visit) overviewIsATable() {
	v.Helper()
	for _, width := range []int64{390, 1280} {
		v.do(browser.Screen(width, "light"))
		v.Check(
			v.Await(`[...document.querySelectorAll("tbody td")].filter((cell) => cell.checkVisibility()).every((cell) =>
			cell.getBoundingClientRect().left ===
				document.querySelectorAll("th")[cell.cellIndex].getBoundingClientRect().left &&
			cell.getBoundingClientRect().top === cell.parentElement.getBoundingClientRect().top)`),
		)
	}
	// Rows that were just replaced have no cells until the next frame.
	ctx, cancel := context.WithTimeout(v.Context(), time.Minute)
	defer cancel()
	_, err := rig.Await(ctx, "a table for screen readers", v.Roles, func(roles map[string]int) bool {
		return roles["table"] == 1 && roles["columnheader"] == 9 && roles["row"] > 1 &&
			roles["cell"] == 9*(roles["row"]-1)
	})
	v.Check(err)
}

// drawsACycle goes around the sidecar, since the simulator has no cycles.
func (v *visit) drawsACycle() {
	v.Helper()
	columns, err := browser.Get(
		v.Tab,
		chromedp.Evaluate[string](`import("./static/layout.js").then(({ columnsOf }) => columnsOf(
		["parse", "fetch", "store", "retry", "spout"].map((name) => ({ name, role: name === "spout" ? name : "bolt" })),
		"spout>fetch fetch>parse parse>retry retry>fetch parse>store spout>store".split(" ")
			.map((edge) => ({ from: edge.split(">")[0], to: edge.split(">")[1] })),
	).map((column) => column.map((stage) => stage.name)).join(" | "))`, chromedp.EvalAwaitPromise),
	)
	v.Check(err)
	if columns != "spout | fetch | parse | store,retry" {
		v.Errorf("a cycle's columns: %s", columns)
	}
}

// showsOtherVoices goes around the sidecar too, since a single one has no hosts.
func (v *visit) showsOtherVoices() {
	v.Helper()
	cards, err := browser.Get(
		v.Tab,
		chromedp.Evaluate[string](`import("./static/decisions.js").then(({ policyCards }) => {
		const decision = (knob, text) =>
			({ reason: "steady", text, targets: [{ knob, subject: "split", from: 2, to: 6 }] });
		return policyCards("clicks", { policies: {}, knobs: { executors: { approvable: true } }, topology: {
			policy: "mpc", mode: "advise", decision: decision("cap", "Own."), shadows: [], restart_loses: [],
			also: [{ policy: "ds2", knobs: ["executors"], decision: decision("executors", "Shared.") }],
			hosts: [{ sidecar: "host-1", decision: decision("weight", "Local.") }],
		} }).map((card) => card.textContent.match(/Own|Shared|Local|host-1|pprove/g)).join(" | ");
	})`, chromedp.EvalAwaitPromise),
	)
	v.Check(err)
	if cards != "Own | Shared,pprove | host-1,Local" {
		v.Errorf("the cards of policies: %s", cards)
	}
}

func TestAnOperatorWatchesAndSteersByKeyboard(t *testing.T) {
	v := begin(t)
	scenario, err := filepath.Abs("testdata/scenario.yaml")
	v.Check(err)
	sidecar, err := v.rig.StartSidecarOn(t.Context(), fmt.Sprintf("{simulator: {scenario: %q}}", scenario),
		configuration)
	v.Check(err)
	stop := sync.OnceValue(func() error { return sidecar.Stop(syscall.SIGTERM) })
	defer func() { v.Check(stop()) }()
	home := "http://" + sidecar.Client.Address + "/"
	v.do(browser.Screen(1280, "light"), chromedp.Navigate(home))
	v.Sees("clicks", "watched", "✕ missed", "✓ met")
	v.Check(v.Await(`document.querySelector("tbody a").textContent === "billing"`))
	v.looksRight("overview")
	v.overviewIsATable()
	v.Sees("Sign in to pause")

	v.Press("billing")
	v.Sees("advises", "invoice 2 →")
	v.Check(
		v.Await(
			`document.querySelector(".graph .limiting .name")?.textContent === "invoice" && ` +
				`!document.body.innerText.includes("Approve") && document.body.innerText.includes("Sign in ` +
				`to approve")`,
		),
	)
	v.Press("Sign in")
	v.Enter("token", "wrong")
	v.Sees("not one of this sidecar’s tokens")
	v.Enter("token", sidecar.Client.Token)
	v.Sees("Approve this change")
	v.looksRight("advised")
	// The advice may change under the operator's finger, and is then refused.
	for approved := false; !approved; {
		v.holds(`document.getElementById("toast").replaceChildren()`)
		v.Press("Approve this change")
		v.Sees("Change billing?")
		v.Press("Send it")
		v.Check(v.Await(`document.getElementById("toast").textContent`))
		approved = v.holds(`document.getElementById("toast").textContent === "The change was sent."`)
	}
	v.Sees("An operator approved the advice of auto")

	v.Enter("backlog_age", "5")
	v.Sees("has no unit")
	v.Enter("backlog_age", "45s")
	v.Sees("Goal: a backlog no older than 45s")
	v.Press("Reset")
	v.Sees("Goal: a backlog no older than 2s")
	v.Check(v.Await(`document.querySelector("select").value === "auto"`))
	v.do(chromedp.SetValue(chromedp.CSS("select"), "ds2"))
	v.Press("Swap")
	v.Sees("The policy is now ds2.")
	_, err = sidecar.Client.SetPolicy(t.Context(), api.SetPolicy{Topology: "billing", Policy: "dhalion"})
	v.Check(err)
	v.Check(v.Await(`document.querySelector("select").value === "dhalion"`))
	v.Press("Pause")
	v.Sees("Resume")
	status, err := sidecar.Status(t.Context())
	v.Check(err)
	if status.Topologies["billing"].Policy != "dhalion" ||
		!slices.Equal(status.Paused.Topologies, []string{"billing"}) {
		t.Errorf("got %s, and %+v", status.Topologies["billing"].Policy, status.Paused)
	}

	v.Press("Topologies")
	v.Press("clicks")
	v.Sees("<img src=x onerror=alert(1)>", "shadow", "It has differed in", "The plan is", "Forecast")
	v.Check(
		v.Await(
			`!document.querySelector("main img") && document.querySelector(".chart ` +
				`.curve").getAttribute("d").split("L").length > 20`,
		),
	)
	v.Check(
		v.Await(
			`[".chart .curve", ".graph .edge"].every((line) => getComputedStyle(document.querySelector(line)).fill ` +
				`=== "none")`,
		),
	)
	v.looksRight("topology")
	v.do(chromedp.Focus(chromedp.CSS(".chart svg")), chromedp.KeyEvent(kb.Home))
	v.Check(v.Await(`/offered (1\.[89]|2)/.test(document.querySelector(".legend").textContent)`))
	v.drawsACycle()
	v.showsOtherVoices()
	v.Press("Pause")
	v.Sees("Resume")
	// The engine takes no change during the last one's drain.
	for poll := time.Tick(100 * time.Millisecond); ; <-poll {
		status, err := sidecar.Status(t.Context())
		v.Check(err)
		if !slices.ContainsFunc(status.Topologies["clicks"].Actions, func(a api.Action) bool {
			return a.Result == "pending"
		}) {
			break
		}
	}
	v.holds(`document.querySelector("[name=subject]").value = ""`)
	v.Enter("size", "3")
	v.Sees("Resize clicks?", "workers → 3")
	v.Press("Send it")
	v.Sees("Force it?", "Weir is paused")
	v.Press("Send it")
	v.Sees("The resize was sent.")
	v.Press("Nodes")
	v.Sees("node-1", "gold", "16 cores")
	v.looksRight("nodes")
	v.Press("Tuning")
	v.Sees("search", "tune-bayes", "p90", "The baseline.")
	v.looksRight("tuning")

	v.Check(stop())
	v.Sees("These figures are stale: the sidecar does not answer")
	v.looksRight("stale")
	v.WantNoFaults(home)
}

func TestAClusterThatWasNeverReadIsNotShownAsEmpty(t *testing.T) {
	v := begin(t)
	mute, err := net.Listen("tcp", "127.0.0.1:0")
	v.Check(err)
	defer mute.Close()
	sidecar, err := v.rig.StartSidecarOn(t.Context(), fmt.Sprintf("{storm: {nimbus: [%q], timeout: 1s}}", mute.Addr()),
		"")
	v.Check(err)
	defer func() { v.Check(sidecar.Stop(syscall.SIGTERM)) }()
	home := "http://" + sidecar.Client.Address + "/"
	v.do(chromedp.Navigate(home))
	v.Sees("the cluster cannot be read", "has not been read yet")
	v.Check(v.Await(`!document.body.innerText.includes("Goal met")`))
	v.do(chromedp.Navigate("about:blank"), chromedp.Navigate(home+"#/topology?name=job"))
	v.Sees("has not been read yet: ")
}

func TestASimulationIsOneFileOfCharts(t *testing.T) {
	v, page := begin(t), filepath.Join(t.TempDir(), "report.html")
	simulate := exec.Command(v.rig.Weir, "simulate", "testdata/scenario.yaml", "--policy", "auto,ds2", "--html", page)
	if output, err := simulate.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	v.do(chromedp.Navigate("file://" + page))
	v.Sees("simulated", "clicks under auto", "clicks under ds2", "Executor-hours")
	v.Check(
		v.Await(
			`document.querySelectorAll(".chart:has(.curve)").length === 4 * 2 * 5 && ` +
				`document.querySelector(".mark:not([d=''])")`,
		),
	)
	v.looksRight("report")
	v.WantNoFaults("file://" + page)
}
