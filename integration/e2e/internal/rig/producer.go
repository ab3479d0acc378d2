package rig

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"syscall"
)

// Producer is a "weir dev load" process.
type Producer struct {
	// Records is how many the broker took. It is set by Stop.
	Records int64

	cmd      *exec.Cmd
	output   bytes.Buffer
	progress io.Reader
}

// Produce starts a load with these flags, and returns once its topic is ready.
func (r *Rig) Produce(flags string) (*Producer, error) {
	p := &Producer{
		cmd: exec.Command(
			r.Weir,
			append([]string{"dev", "load", "--json", "--dir", r.Cluster.Dir}, strings.Fields(flags)...)...),
	}
	p.cmd.Stdout, p.cmd.SysProcAttr = &p.output, &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
	var err error
	p.progress, err = p.cmd.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	if first, _ := bufio.NewReader(p.progress).ReadString('\n'); !strings.HasPrefix(first, "Producing") {
		return nil, errors.Join(errors.New(first), p.cmd.Wait())
	}
	return p, nil
}

// Stop ends the load, and returns the records per second that the broker took. It may be called again.
func (p *Producer) Stop() (rate float64, _ error) {
	if p.cmd.ProcessState == nil {
		_ = p.cmd.Process.Signal(syscall.SIGTERM)
		complaint, _ := io.ReadAll(p.progress)
		if err := p.cmd.Wait(); err != nil {
			return 0, fmt.Errorf("the producer: %w: %s", err, complaint)
		}
	}
	var result struct {
		Rate    float64
		Records int64
	}
	err := json.Unmarshal(p.output.Bytes(), &result)
	p.Records = result.Records
	return result.Rate, err
}
