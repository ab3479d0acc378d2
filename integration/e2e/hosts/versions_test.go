//go:build cluster && slow

package hosts

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/devcluster"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/integration/internal/site"
	"github.com/weir-sidecar/weir/sidecar/api"
)

// versionsVariable lists pairs such as 2.4.0=/path/of/a/jdk. "make test-versions" sets it.
const versionsVariable = "WEIR_TEST_VERSIONS"

func neededVersions() []string {
	versions := []string{"", tlsVersion}
	for pair := range strings.FieldsSeq(os.Getenv(versionsVariable)) {
		version, _, _ := strings.Cut(pair, "=")
		versions = append(versions, version)
	}
	return versions
}

const mainJob = `interval: 2s
warm_up: 3s
cluster: {zookeeper: {` + rig.Digest + `}}
topologies:
  - {match: job, mode: apply, stateless: [count], policy: ds2, options: {catch_up: 30s, confirm: 6s}, ` +
	`drain: 1s, limits: {workers: {min: 2}, shrink_delay: 12s, settle: 10s}}
  - {match: beat, mode: apply, policy: rt, drain: 1s}
`

func TestTheMainJobOnEachVersion(t *testing.T) {
	pairs := strings.Fields(os.Getenv(versionsVariable))
	if len(pairs) == 0 {
		t.Skip(`"make test-versions" runs this`)
	}
	for _, pair := range pairs {
		version, javaHome, _ := strings.Cut(pair, "=")
		t.Run(version, func(t *testing.T) {
			r := prepare(t)
			check(t, r.Boot(bounded(t), devcluster.Options{
				Site: &site.Site{
					Version:     version,
					JavaHome:    javaHome,
					Nimbuses:    []site.Host{rig.Localhost()},
					Supervisors: []site.Host{rig.Localhost()},
					ProbeSocket: filepath.Join(r.Dir, "probe.sock"),
				},
				Settings: map[string]any{
					"weir.spare.tasks":      24,
					"weir.spare.topologies": []string{rig.Job},
					"weir.spare.components": []string{"count"},
					"storm.scheduler":       rig.Scheduler,
				},
			}))
			s := startSidecar(t, r, "{config: "+r.StormYAML()+"}", mainJob)
			runMainJob(t, r, javaHome, s)
			runStream(t, r, s)
		})
	}
}

// runMainJob has the load rise sixfold and fall again, and goes by the topology's own figures.
func runMainJob(t *testing.T, r *rig.Rig, javaHome string, s *rig.Sidecar) {
	driver := must(r.Submit(
		bounded(t), rig.Sample{Name: rig.Job, Class: samples.WordCount, Flags: []string{"--workers", "2"}},
	))(t)
	bolts := func(j api.Topology) int { return j.Executors["split"] + j.Executors["count"] }
	keepUp := func(rate int64, resized func(int) bool) api.Topology {
		check(t, driver.SetRate(float64(rate)))
		return awaitJob(t, s, "it to keep up", func(j api.Topology) bool {
			own, _ := driver.Read()
			_, timed := j.P99.Get()
			return rig.Exact(j) && timed && rig.Reason(j) == "steady" && resized(bolts(j)) && own.Acked > 0 &&
				own.Backlog() < rate/2
		})
	}
	quiet := keepUp(150, func(int) bool { return true })
	peak := keepUp(900, func(n int) bool { return n > bolts(quiet) })
	end := keepUp(150, func(n int) bool { return n < bolts(peak) })
	java := must(os.Readlink(filepath.Join("/proc", strconv.Itoa(end.Workers[0].PID.Or(0)), "exe")))(t)
	if javaHome != "" && !strings.HasPrefix(java, must(filepath.EvalSymlinks(javaHome))(t)) {
		t.Errorf("the workers ran on %s", java)
	}
	t.Logf("On %s the bolts went from %d executors to %d and back to %d, in %d rebalances.",
		java, bolts(quiet), bolts(peak), bolts(end), r.Rebalances(end.ID))
}

// runStream needs all that reaches into Storm: the scheduler, the queues that wake, and the steering.
func runStream(t *testing.T, r *rig.Rig, s *rig.Sidecar) {
	check(t, r.Cluster.Kill(bounded(t), rig.Job))
	must(r.Submit(
		bounded(t), rig.Sample{
			Name: "beat", Class: samples.Beat, Flags: []string{"--realtime", "--workers", "2"},
		},
	))(t)
	must(s.Await(bounded(t), "beat", "its move into one worker", func(j api.Topology) bool {
		// A wake-up that is lost costs a quarter of a second.
		return enforced(j) && len(j.Workers) == 1 && j.P50.Or(1e3) < 100
	}))(t)
}
