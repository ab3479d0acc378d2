//go:build cluster && slow

package install

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/devcluster"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/sidecar/api"
)

const (
	nobody = 65534
	// timeout bounds each wait. It is far more than a passing run needs.
	timeout       = 4 * time.Minute
	configuration = `engine: {storm: {nimbus: [%q]}}
listen: 127.0.0.1:0
interval: 2s
warm_up: 3s
topologies:
  - {match: job, mode: apply, stateless: [count], policy: ds2, options: {catch_up: 30s, confirm: 6s}, ` +
		`drain: 1s, limits: {settle: 10s}}
`
)

// operator is an ordinary user, with an installation and a home of their own.
type operator struct {
	prefix, home string
	// other is nil if the tests' own user is ordinary.
	other *syscall.Credential
}

// newOperator has Storm in the cache already, as such a user may not have the way to Maven's repository.
func newOperator(t *testing.T, prefix string) operator {
	o := operator{prefix: prefix, home: publicFolder(t)}
	if os.Geteuid() == 0 {
		o.other = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	check(t, devcluster.Fetch(t.Context(), "", io.Discard))
	cache := filepath.Join(o.home, ".cache", "weir")
	check(t, os.MkdirAll(cache, 0o700))
	for _, storm := range must(filepath.Glob(must(os.UserCacheDir())(t) + "/weir/storm-*"))(t) {
		run(t, cache, "cp", "--recursive", storm, ".")
	}
	return o
}

func (o operator) weir(args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(o.prefix, "bin", "weir"), args...)
	cmd.Dir, cmd.SysProcAttr = o.home, &syscall.SysProcAttr{Credential: o.other}
	cmd.Env = []string{"HOME=" + o.home, "PATH=" + os.Getenv("PATH"), "JAVA_HOME=" + os.Getenv("JAVA_HOME")}
	return cmd
}

func (o operator) job() (api.Topology, error) {
	var status api.Status
	printed, err := o.weir("status", "-c", "weir.yaml", "--json").Output()
	if err == nil {
		err = json.Unmarshal(printed, &status)
	}
	return status.Topologies["job"], err
}

// runMainJob overloads a word count and has Weir resize it, by the installed commands alone.
func runMainJob(t *testing.T, prefix string) {
	o := newOperator(t, prefix)
	driver := must(samples.New(filepath.Join(o.home, "queue")))(t)
	if o.other != nil {
		run(t, o.home, "chown", "--recursive", fmt.Sprint(nobody, ":", nobody), ".")
	}
	var cluster struct{ Nimbus string }
	t.Cleanup(func() { output(t, o.weir("dev", "down")) })
	up := o.weir("dev", "up", "--json", "--set",
		"weir.spare.tasks=24", "--set", `weir.spare.topologies=["job"]`, "--set", `weir.spare.components=["count"]`)
	check(t, json.Unmarshal([]byte(output(t, up)), &cluster))
	check(t, os.WriteFile(filepath.Join(o.home, "weir.yaml"), fmt.Appendf(nil, configuration, cluster.Nimbus), 0o644))

	sidecar := o.weir("run", "-c", "weir.yaml")
	log := must(os.Create(filepath.Join(o.home, "weir.log")))(t)
	defer log.Close()
	sidecar.Stderr = log
	check(t, sidecar.Start())
	t.Cleanup(func() { _, _ = sidecar.Process.Kill(), sidecar.Wait() })
	output(
		t,
		o.weir(
			append(
				[]string{"dev", "submit", filepath.Join(prefix, "lib", "weir", samples.Jar), samples.WordCount},
				driver.Args("job")...)...),
	)
	// A load that began sooner would leave a backlog, for which the quiet size would be too large.
	await(t, "its worker to start", driver.Read, func(now samples.Reading) bool { return now.Workers > 0 })

	bolts := func(j api.Topology) int { return j.Executors["split"] + j.Executors["count"] }
	keepUp := func(rate int64, withMoreThan int) api.Topology {
		check(t, driver.SetRate(float64(rate)))
		return await(t, fmt.Sprintf("it to keep up with %d/s", rate), o.job, func(j api.Topology) bool {
			own, _ := driver.Read()
			return rig.Exact(j) && rig.Reason(j) == "steady" && bolts(j) > withMoreThan && own.Acked > 0 &&
				own.Backlog() < rate/2
		})
	}
	// The first size carries about 100 a second, so one resize does.
	quiet := keepUp(50, 0)
	peak := keepUp(300, bolts(quiet))
	t.Logf("The bolts went from %d executors to %d.", bolts(quiet), bolts(peak))

	check(t, sidecar.Process.Signal(syscall.SIGTERM))
	check(t, sidecar.Wait())
	stopped := must(driver.Read())(t)
	await(t, "tuples to flow without Weir", driver.Read, func(now samples.Reading) bool {
		return now.Acked > stopped.Acked+3*300
	})
	for _, worker := range peak.Workers {
		process, err := os.Stat(fmt.Sprint("/proc/", worker.PID.Or(0)))
		if err != nil || process.Sys().(*syscall.Stat_t).Uid == 0 {
			t.Errorf("worker %s ended with Weir, or is root's: %v", worker.ID, err)
		}
	}
}

func await[T any](t *testing.T, what string, read func() (T, error), met func(T) bool) T {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	defer cancel()
	return must(rig.Await(ctx, what, read, met))(t)
}
