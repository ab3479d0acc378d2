//go:build cluster

package dashboard_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/weir-sidecar/weir/integration/e2e/internal/browser"
	"github.com/weir-sidecar/weir/sidecar/api"
)

// manyJobs writes a scenario of the topologies t-1, t-2 and so on, each with one executor of work that takes 1 ms.
func (v *visit) manyJobs(count int, cluster, load string) string {
	text := cluster + "\ntopologies:\n"
	for i := range count {
		text += fmt.Sprintf("  - {name: t-%d, load: %s, components: [{name: source, cost: 1us}, "+
			"{name: work, inputs: source, executors: 1, tasks: 12, cost: 1ms}]}\n", i+1, load)
	}
	path := filepath.Join(v.TempDir(), "scenario.yaml")
	v.Check(os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestTheTuningPageHasEachRunToItsEndAndAfter(t *testing.T) {
	const tuned = `interval: 1s
warm_up: 1s
restarts_at_once: 22
topologies:
  - {match: '*', mode: apply, drain: 1s, policy: tune-random, limits: {trials_per_day: 9, settle: 1s},
     options: {trial: 2s, warm_up: 1s, min_throughput: 1, space: {executors.work: '4'}}}
`
	v := begin(t)
	scenario := v.manyJobs(22, "duration: 1h\nrestart_pause: 1s", "{steps: {0s: 700}}")
	sidecar, err := v.rig.StartSidecarOn(t.Context(), fmt.Sprintf("{simulator: {scenario: %q}}", scenario), tuned)
	v.Check(err)
	defer func() { v.Check(sidecar.Stop(syscall.SIGTERM)) }()
	_, err = sidecar.Client.Pause(t.Context(), "")
	v.Check(err)
	home := "http://" + sidecar.Client.Address + "/"
	v.do(browser.Screen(1280, "light"), chromedp.Navigate(home+"#/tuning"))
	v.Sees("Paused. The topology has executors.work=1.", "t-22")
	v.Check(v.Await(`[...document.querySelectorAll(".run h2")].every((h, i) => h.textContent === "t-" + (i + 1))`))

	_, err = sidecar.Client.Resume(t.Context(), "")
	v.Check(err)
	const first = `document.querySelector(".run").innerText`
	const state = "Finished. The winner, executors.work=4, is in force."
	v.Check(v.Await(fmt.Sprintf("%s.includes(%q)", first, state)))
	_, err = sidecar.Client.SetPolicy(t.Context(), api.SetPolicy{Topology: "t-1", Policy: "dhalion-reactive"})
	v.Check(err)
	shown, err := exec.Command(v.rig.Weir, "tune", "-c", sidecar.Config, "t-1", "--show").CombinedOutput()
	v.Check(err)
	headline, _, _ := strings.Cut(string(shown), "\n")
	v.Check(v.Await(fmt.Sprintf("%s.includes(%q)", first, headline)))
	if !strings.Contains(string(shown), state) {
		t.Errorf("the command says: %s", shown)
	}
	v.looksRight("tuning-runs")

	// This goes around the sidecar, since a leader that fails its repeat takes luck.
	cells, err := browser.Get(v.Tab, chromedp.Evaluate[string](`import("./static/tuning.js").then(({ runCard }) => {
		const trial = (latency, result, more) => ({ purpose: "search", settings: {}, latency, result, ...more });
		const trials = [trial(2, "failed its repeat", { remark: "It ended early." }),
			trial(3420, "winner", { winner: true })];
		const card = runCard({ notes: [], percentile: 99, last_trial: null, in_force: null, trials });
		return [...card.querySelectorAll("th:nth-child(4), td:nth-child(4), td .muted, .pill.good")]
			.map((cell) => cell.textContent).filter(Boolean).join(" | ");
	})`, chromedp.EvalAwaitPromise))
	v.Check(err)
	if cells != "p99 | It ended early. | 2 ms | winner | 3,420 ms" {
		t.Errorf("the trials: %s", cells)
	}
	v.WantNoFaults(home)
}

func TestAReportHasOneCountOfRestartsAndMarksItsWarmUp(t *testing.T) {
	v, page := begin(t), filepath.Join(t.TempDir(), "report.html")
	// Each job grows at once, in the warm-up, and again on the second day.
	scenario := v.manyJobs(2, "duration: 26h\nwarm_up: 2h\ninterval: 1m", "{steps: {0s: 2000, 25h10m: 5000}}")
	output, err := exec.Command(v.rig.Weir, "simulate", scenario, "--policy", "ds2", "--html", page).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	v.do(browser.Screen(1280, "light"), chromedp.Navigate("file://"+page))
	v.Sees("The first 2h are the warm-up", "Each topology")
	v.Check(v.Await(`document.querySelectorAll(".chart .warm-up").length === 2 * 5`))
	facts, err := browser.Get(v.Tab, chromedp.Evaluate[string](`(() => {
		const texts = (selector) => [...document.querySelectorAll(selector)].map((e) => e.textContent);
		const [[, , total], [, , missed, own]] = [...document.querySelectorAll("section tbody tr")]
			.map((row) => [...row.cells].map((cell) => cell.textContent));
		const marks = document.querySelector(".mark").getAttribute("d").split("M").length - 1;
		const hasMinutes = /^1d 1h 1\dm/.test(texts("details td")[0]);
		const hasMissed = missed !== "0s" && texts(".stack > p")[0].endsWith(missed);
		return [total, own, texts("summary")[0], marks, hasMinutes, hasMissed].join();
	})()`))
	v.Check(err)
	if facts != "2,1,Restarts: 1,1,true,true" {
		t.Errorf("got %s, of\n%s", facts, output)
	}
	v.looksRight("report-warm-up")
	v.WantNoFaults("file://" + page)
}
