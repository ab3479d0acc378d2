//go:build cluster

package dashboard_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/weir-sidecar/weir/integration/e2e/internal/browser"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/sidecar/api"
)

const incidentConfiguration = `interval: 1s
warm_up: 1s
tenants: [{name: acme, match: acme-*}]
topologies:
  - {match: acme-swamped, policy: ds2, options: {target_utilization: 0.5}, goal: {latency: {p50: 1m}}}
  - {match: '*', policy: ds2}
`

// incident is a visit to a sidecar whose topologies are in all kinds of trouble.
type incident struct {
	*visit
	sidecar *rig.Sidecar
	home    string
}

func TestAnIncident(t *testing.T) {
	v := begin(t)
	scenario, err := filepath.Abs("testdata/incident.yaml")
	v.Check(err)
	engine := fmt.Sprintf("{simulator: {scenario: %q}}", scenario)
	sidecar, err := v.rig.StartSidecarOn(t.Context(), engine, incidentConfiguration)
	v.Check(err)
	defer func() { v.Check(sidecar.Stop(syscall.SIGTERM)) }()
	home := "http://" + sidecar.Client.Address + "/"
	v.SignIn(home, sidecar.Client.Token)
	// The banner must not come, and move the page, under a pointer.
	v.Sees("there is no verdict on")

	for _, test := range []struct {
		name string
		run  func(incident)
	}{
		{"clicks and the focus survive a refresh", incident.refreshes},
		{"a second press does not undo a pause", incident.pauses},
		{"forms send what was typed or nothing", incident.forms},
		{"the overview puts trouble first", incident.overview},
		{"lost and frozen readings give no verdict", incident.faultyReadings},
		{"options are shown, kept and rolled back", incident.policies},
		{"the columns that matter fit a phone", incident.phone},
		{"a tenant sees who it is and what it may do", incident.tenant},
	} {
		t.Run(test.name, func(t *testing.T) {
			test.run(incident{&visit{browser.Visit{T: t, Tab: v.Tab}, v.rig}, sidecar, home})
		})
	}
	v.WantNoFaults(home)
}

// mouse presses or releases the left button on a point.
func (v incident) mouse(kind input.DispatchMouseEventType, at [2]float64, clicks int) {
	v.Helper()
	v.Check(v.Do(chromedp.MouseEvent(kind, at[0], at[1], chromedp.ButtonLeft, chromedp.ClickCount(clicks))))
}

func (v incident) centreOf(label string) [2]float64 {
	v.Helper()
	v.Check(v.Await(browser.Control(label)))
	const centre = "((box) => [box.x + box.width / 2, box.y + box.height / 2])(%s.getClientRects()[0])"
	at, err := browser.Get(v.Tab, chromedp.Evaluate[[2]float64](fmt.Sprintf(centre, browser.Control(label))))
	v.Check(err)
	return at
}

// awaitRefresh waits for two more answers, so the first of them has been drawn.
func (v incident) awaitRefresh() {
	v.Helper()
	v.holds("performance.clearResourceTimings()")
	v.Check(v.Await(`performance.getEntriesByType("resource").filter((r) => !r.name.endsWith("caller")).length > 1`))
}

func (v incident) wantPauses(all bool, topologies ...string) {
	v.Helper()
	status, err := v.sidecar.Status(v.Context())
	v.Check(err)
	if status.Paused.All != all || !slices.Equal(status.Paused.Topologies, topologies) {
		v.Errorf("the pauses are %+v, want all %v and %q", status.Paused, all, topologies)
	}
}

func (v incident) refreshes() {
	v.Go("nodes")
	v.Sees("cores idle", "t-10")
	v.Check(v.Shoot("incident-nodes"))
	v.Check(v.Await(`/t-2\b.*t-10/s.test(document.body.innerText)`))
	v.holds(`(window.link = document.querySelectorAll("tbody a")[2]).focus()`)
	at := v.centreOf("acme-swamped")
	v.awaitRefresh()
	if !v.holds("document.activeElement === window.link") {
		v.Error("a refresh has moved the focus")
	}
	v.mouse(input.DispatchMouseEventTypeMousePressed, at, 1)
	v.awaitRefresh()
	v.mouse(input.DispatchMouseEventTypeMouseReleased, at, 1)
	v.Check(v.Await(`document.querySelector("h1")?.textContent === "acme-swamped"`))
}

func (v incident) pauses() {
	v.Go("topology?name=acme-swamped")
	at := v.centreOf("Pause")
	// Two slow clicks, and then one that counts as the second of a double click.
	for _, clicks := range []int{1, 1, 2} {
		v.mouse(input.DispatchMouseEventTypeMousePressed, at, clicks)
		v.mouse(input.DispatchMouseEventTypeMouseReleased, at, clicks)
		v.Sees("Resume")
	}
	v.awaitRefresh()
	v.wantPauses(false, "acme-swamped")
	if after := v.centreOf("Pause"); after != at {
		v.Errorf("Pause has moved from %v to %v", at, after)
	}
	v.Press("Resume")

	v.Go("")
	v.Press("Pause all")
	v.Sees("Resume all")
	v.Check(v.Do(chromedp.KeyEvent(kb.Enter)))
	v.awaitRefresh()
	v.wantPauses(true)
	v.Check(v.Await(`[...document.querySelectorAll("tbody tr")].every((row) => row.textContent.includes("paused"))`))
	v.looksRight("paused")
	v.Go("topology?name=acme-swamped")
	v.Check(v.Await(`document.querySelector("main .pill.warn")?.textContent === "paused"`))
	v.Press("Resume all")
	v.Check(v.Await(`!document.getElementById("banners").innerText.includes("paused")`))
	v.wantPauses(false)
}

func (v incident) forms() {
	v.Go("topology?name=acme-swamped")
	v.Enter("throughput", "1.500")
	v.Sees("may mean 1500 or 1.5")
	for _, typed := range []string{"5k", "1,5", "0", "1 000"} {
		v.Enter("throughput", typed)
		v.Sees("Not sent: “" + typed + "” is not a throughput")
	}
	v.awaitRefresh()
	v.Check(v.Await(`document.querySelector("[name=throughput]").value === "1 000"`))
	v.Sees("Goal: a p50 within 1m0s")
	v.Enter("throughput", "1.5")
	v.Sees("Goal: a throughput of 1.5/s, and a p50 within 1m0s")
	v.Enter("p50", "20s")
	v.Sees("Goal: a throughput of 1.5/s, and a p50 within 20s")
	v.Press("Reset")
	v.Sees("Goal: a p50 within 1m0s")
	v.Check(v.Await(`document.querySelector("[name=p50]").value === "1m0s"`))
	// In mode advise a resize would only be refused.
	v.Lacks("Size of")
}

func (v incident) awaitRow(name, pattern string) {
	v.Helper()
	v.Check(v.Await(fmt.Sprintf(`/%s/s.test(document.querySelector("tr[data-key=%s]")?.textContent)`, pattern, name)))
}

func (v incident) overview() {
	v.Go("")
	v.awaitRow("acme-swamped", `✕ missed.*cannot keep up.*\dK\d.* old.*\ds ago`)
	v.awaitRow("acme-draining", `catches up by \d\d:\d\d`)
	v.Check(v.Await(`document.querySelector("tbody a").textContent === "acme-swamped"`))
	v.Check(v.Do(chromedp.SendKeys(chromedp.CSS("[type=search]"), "missed")))
	const names = `[...document.querySelectorAll("tbody a")].map((a) => a.text).join()`
	v.Check(v.Await(names + ` === "acme-swamped,acme-draining"`))
	v.Check(v.Do(chromedp.KeyEvent(strings.Repeat(kb.Backspace, len("missed")))))
	v.Sees("t-10")
}

func (v incident) faultyReadings() {
	v.Go("")
	v.Sees("there is no verdict on frozen (the readings of", "lost (")
	v.IsGrey(false)
	v.looksRight("incident")
	for _, name := range []string{"frozen", "lost"} {
		v.Go("")
		v.awaitRow(name, "unknown.*no sound readings")
		v.Go("topology?name=" + name)
		v.Sees("there is no verdict on "+name, "Stages")
		v.IsGrey(true)
		v.Check(v.Await(`/^Read ([6-9]s|\d\ds|\d+m.*) ago$/.test(document.getElementById("age").textContent)`))
		v.Lacks("✓ met", "✕ missed", "bottleneck")
	}
	v.looksRight("lost")
}

func (v incident) choose(policy, button, answer string) {
	v.Helper()
	v.Check(v.Await(fmt.Sprintf(`document.querySelector("option[value=%s]")`, policy)))
	v.Check(v.Do(chromedp.SetValue(chromedp.CSS("[name=policy]"), policy)))
	v.Press(button)
	v.Sees(answer)
}

func (v incident) awaitCard(policy, pattern string) {
	v.Helper()
	const matches = `/%s/s.test(document.querySelector("[data-key='policy %s']")?.innerText)`
	v.Check(v.Await(fmt.Sprintf(matches, pattern, policy)))
}

func (v incident) policies() {
	v.Go("topology?name=acme-swamped")
	v.awaitCard("ds2", `advises.*Options: target_utilization 0\.5`)
	v.choose("auto", "Swap", "The policy is now auto.")
	v.awaitCard("auto", "advises")
	v.choose("ds2", "Add as shadow", "ds2 now runs as a shadow.")
	v.awaitCard("ds2", `shadow.*Options: target_utilization 0\.5.*differed in [1-9]`)
	v.holds(`document.querySelector("[data-key=differences] summary").click()`)
	v.awaitRefresh()
	v.awaitCard("ds2", `The shadow.*The policy.*work 1 → \d`)
	v.looksRight("shadow")

	v.choose("ds2", "Swap", "The policy is now ds2. ds2 is no longer a shadow.")
	v.awaitCard("ds2", `advises.*Options: target_utilization 0\.5`)
	v.Press("Roll back")
	v.Sees("Its policy becomes auto, with its default options.")
	v.Press("Send it")
	v.awaitCard("auto", "advises")
	v.Lacks("target_utilization 0.5")
}

func (v incident) phone() {
	v.Check(v.Do(browser.Screen(360, "light")))
	for page, heading := range map[string]string{"": "Backlog", "nodes": "Cap"} {
		v.Go(page)
		v.Check(v.Await(fmt.Sprintf(`((right) => right > 0 && right <= innerWidth)([...document.querySelectorAll("th")]
			.find((th) => th.textContent === %q)?.getBoundingClientRect().right)`, heading)))
	}
	v.Go("nodes")
	v.Check(v.Await(`document.querySelector("tbody tr")?.innerText.endsWith("none")`))
}

func (v incident) tenant() {
	file := filepath.Join(filepath.Dir(v.sidecar.Config), "state", api.TokenFile+"-acme")
	token, err := os.ReadFile(file)
	v.Check(err)
	v.Sees("Signed in as the operator")
	v.Press("Sign out")
	v.SignIn(v.home+"#/", string(token))
	v.Sees("Signed in as tenant acme", "acme-swamped")
	v.Lacks("Pause all", "t-10")
	v.Press("acme-draining")
	v.Sees("Only the operator can approve it.")
	v.Lacks("Approve this change")
	_, err = v.sidecar.Client.Pause(v.Context(), "")
	v.Check(err)
	v.Sees("Weir is paused")
	v.Lacks("Resume")
	v.Press("Pause")
	v.Sees("Resume")
	v.looksRight("tenant")

	v.Check(os.Remove(file))
	_, err = v.sidecar.Client.Reload(v.Context())
	v.Check(err)
	v.Sees("no longer takes your token", "shows nothing without a token")
	v.Lacks("acme")
}
