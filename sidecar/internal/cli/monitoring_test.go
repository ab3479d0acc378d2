package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/weir-sidecar/weir/sidecar/api"
)

// weir is the test binary, which TestMain has put on the PATH under that name.
func weir(args ...string) *exec.Cmd { return exec.Command("weir", args...) }

const monitoredConfig = `engine: {simulator: {scenario: scenario.yaml}}
interval: 1s
warm_up: 0s
listen: 127.0.0.1:0
topologies: [{match: job, mode: apply, policy: ds2, options: {confirm: 0s}, class: gold}]
`

const monitoredScenario = `duration: 1h
restart_pause: 1s
topologies:
  - name: job
    load: {steps: {0s: 1200}}
    components: [{name: source, cost: 1us}, {name: work, inputs: source, tasks: 4, cost: 1ms}]
`

// query is an expression, and the text that shows its labels.
type query struct{ expression, shown string }

func shippedQueries(t *testing.T) (queries []query) {
	var alerts struct {
		Groups []struct {
			Rules []struct {
				Expr        string
				Annotations struct{ Summary string }
			}
		}
	}
	var dashboard struct {
		Templating struct {
			List []struct{ Type, Query string }
		}
		Panels []struct {
			Targets []struct{ Expr, LegendFormat string }
		}
	}
	must(0, yaml.Unmarshal(must(os.ReadFile(repository+"sidecar/packaging/monitoring/alerts.yaml"))(t), &alerts))(t)
	must(0, json.Unmarshal(must(os.ReadFile(repository+"sidecar/packaging/monitoring/grafana.json"))(t), &dashboard))(t)
	for _, rule := range alerts.Groups[0].Rules {
		queries = append(queries, query{rule.Expr, rule.Annotations.Summary})
	}
	for _, panel := range dashboard.Panels {
		queries = append(queries, query{panel.Targets[0].Expr, panel.Targets[0].LegendFormat})
	}
	return append(queries, query{expression: dashboard.Templating.List[1].Query})
}

var (
	selectorPattern = regexp.MustCompile(`(rate\()?(weir_\w+)(?:\{([^}]*)\})?`)
	matcherPattern  = regexp.MustCompile(`(\w+)(=~|=)("[^"]*")`)
	labelsPattern   = regexp.MustCompile(`by \(([^)]*)\)|\{\{ ?(?:\$labels\.)?(\w+) ?\}\}`)
)

// check finds a series for each selector, with every label that the query uses.
func (q query) check(served string) error {
	var grouped []string
	for _, m := range labelsPattern.FindAllStringSubmatch(q.expression+q.shown, -1) {
		for label := range strings.SplitSeq(m[1]+m[2], ", ") {
			// Prometheus adds these.
			if label != "job" && label != "instance" {
				grouped = append(grouped, label+`="`)
			}
		}
	}
	for _, selector := range selectorPattern.FindAllStringSubmatch(q.expression, -1) {
		name, wanted := selector[2], slices.Clone(grouped)
		for _, m := range matcherPattern.FindAllStringSubmatch(selector[3], -1) {
			if m[2] == "=" {
				wanted = append(wanted, m[0])
			} else {
				wanted = append(wanted, m[1]+`="`)
			}
		}
		series := regexp.MustCompile(`(?m)^`+name+`[{ ].*`).FindAllString(served, -1)
		if !slices.ContainsFunc(series, func(s string) bool {
			return !slices.ContainsFunc(
				wanted,
				func(w string) bool { return !strings.Contains(s, "{"+w) && !strings.Contains(s, ","+w) },
			)
		}) {
			return fmt.Errorf("%s: no %s with %s is served", q.expression, name, wanted)
		} else if selector[1] != "" && !strings.Contains(served, "# TYPE "+name+" counter") {
			return fmt.Errorf("%s: %s is no counter", q.expression, name)
		}
	}
	return nil
}

func scrape(stateDir string) string {
	client, err := api.Locate("127.0.0.1:0", stateDir)
	if err != nil {
		return ""
	}
	reply, err := http.Get("http://" + client.Address + "/metrics")
	if err != nil {
		return ""
	}
	defer reply.Body.Close()
	text, _ := io.ReadAll(reply.Body)
	return string(text)
}

func TestAlertsAndDashboardAskForWhatIsServed(t *testing.T) {
	t.Parallel()
	dir, queries := t.TempDir(), shippedQueries(t)
	sidecar := weir("run", "-c", dir+"/weir.yaml")
	must(0,
		errors.Join(
			os.WriteFile(dir+"/weir.yaml", []byte(monitoredConfig), 0o600),
			os.WriteFile(dir+"/scenario.yaml", []byte(monitoredScenario), 0o600),
			sidecar.Start(),
		))(t)
	defer func() { _, _ = sidecar.Process.Signal(os.Interrupt), sidecar.Wait() }()

	// Some series come only with a resize, and others go while it lasts.
	var served string
	for poll, deadline := time.Tick(200*time.Millisecond), time.Now().Add(time.Minute); ; <-poll {
		served += scrape(dir + "/state")
		var missing error
		for _, q := range queries {
			missing = errors.Join(missing, q.check(served))
		}
		if missing == nil {
			break
		} else if time.Now().After(deadline) {
			t.Fatal(missing)
		}
	}
	for _, wrong := range []query{
		{"weir_leaders", ""}, {"rate(weir_leader[1m])", ""}, {`weir_topology_tuples_per_second{state="lost"}`, ""},
		{"max by (topology) (weir_leader)", ""}, {"weir_leader", "{{ $labels.policy }}"},
	} {
		if wrong.check(served) == nil {
			t.Errorf("%v passes too", wrong)
		}
	}
}

const repository = "../../../"

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}
