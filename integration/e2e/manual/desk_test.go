package manual_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"
)

// timeout bounds each wait. It is only reached by a failure.
const timeout = 2 * time.Minute

// bin holds weir, and the example policy busy.
var bin string

func TestMain(m *testing.M) {
	var err error
	bin, err = os.MkdirTemp("", "weir-manual")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(bin)
	m.Run()
}

func goTool(args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	cmd.Dir = repository
	return output(cmd)
}

func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", strings.Join(cmd.Args, " "), err, stdout, &stderr)
	}
	return string(stdout), err
}

var build = sync.OnceValue(func() error {
	programs := []string{"./sidecar/cmd/weir", "./plugins/examples/busy"}
	folders, err := goTool(
		append([]string{"list", "-deps", "-f", "{{with .Module}}{{if .Main}}{{$.Dir}}{{end}}{{end}}"}, programs...)...)
	if err != nil {
		return err
	}
	// "go test" repeats a cached pass unless something that this process has read has changed.
	for folder := range strings.Lines(folders) {
		if _, err := os.ReadDir(strings.TrimSpace(folder)); err != nil {
			return err
		}
	}
	_, err = goTool(append([]string{"build", "-buildvcs=false", "-ldflags=-s -w", "-o", bin}, programs...)...)
	return err
})

// desk is the folder of a reader who follows a page.
type desk struct {
	*testing.T
	dir string
}

// newDesk has the files that the examples name, and that a reader would bring.
func newDesk(t *testing.T) desk {
	t.Helper()
	check(t, build())
	d := desk{t, t.TempDir()}
	d.write("clicks.csv", "time,rate\n2024-01-01 00:00,100\n2024-01-01 01:00,200\n2024-01-01 02:00,150\n")
	d.write("rates.txt", "100\n200\n150\n")
	d.write("storm.yaml", "{nimbus.seeds: [nimbus.invalid], storm.zookeeper.servers: [zookeeper.invalid]}")
	check(t, os.Mkdir(d.path("plugins"), 0o700))
	check(t, os.Symlink(filepath.Join(bin, "busy"), d.path("mine")))
	return d
}

func (d desk) path(name string) string { return filepath.Join(d.dir, name) }

func (d desk) write(name, text string) {
	d.Helper()
	check(d.T, os.WriteFile(d.path(name), []byte(text), 0o600))
}

func (d desk) writeYAML(name string, value any) {
	d.Helper()
	text, err := yaml.Marshal(value)
	check(d.T, err)
	d.write(name, string(text))
}

func (d desk) command(ctx context.Context, line string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "sh", "-c", "exec "+line)
	cmd.Dir, cmd.Env = d.dir, []string{"PATH=" + bin + ":" + os.Getenv("PATH"), "HOME=" + d.dir}
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, timeout
	return cmd
}

func (d desk) try(line string) (string, error) {
	ctx, cancel := context.WithTimeout(d.Context(), timeout)
	defer cancel()
	return output(d.command(ctx, line))
}

// run returns what a command prints. It must succeed.
func (d desk) run(line string) string {
	d.Helper()
	printed, err := d.try(line)
	check(d.T, err)
	return printed
}

const wordcount = `
duration: 1h
topologies:
  - name: wordcount
    load: {steps: {0s: 1000}}
    components:
      - {name: sentences, cost: 20us}
      - {name: split, inputs: [sentences], executors: 2, cost: 700us}
`

// startSidecar runs weir.yaml until the test ends. It has these topologies, and the simulator as its engine.
func (d desk) startSidecar(topologies any) {
	d.Helper()
	d.write("wordcount.yaml", wordcount)
	d.writeYAML("weir.yaml", object{
		"engine": object{"simulator": object{"scenario": "wordcount.yaml"}}, "listen": "127.0.0.1:0",
		"interval": "1s", "warm_up": "0s", "plugin_dir": "plugins", "topologies": topologies,
	})
	var log bytes.Buffer
	cmd := d.command(d.Context(), "weir run -c weir.yaml")
	cmd.Stderr = &log
	check(d.T, cmd.Start())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = cmd.Wait()
	}()
	d.Cleanup(func() {
		<-ended
		if !cmd.ProcessState.Success() {
			d.Errorf("the sidecar ended with %v:\n%s", cmd.ProcessState, &log)
		}
	})
	for poll, deadline := time.Tick(100*time.Millisecond), time.After(timeout); ; {
		printed, err := d.try("weir status -c weir.yaml")
		if strings.Contains(printed, "wordcount: running") {
			return
		}
		select {
		case <-poll:
		case <-ended:
			d.FailNow()
		case <-deadline:
			d.Fatalf("the topology never ran: %v\n%s", err, printed)
		}
	}
}
