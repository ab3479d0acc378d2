package flink

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const (
	javaModule   = "integration/e2e/bench/internal/flink/java"
	buildCommand = "mvn package -Prival -pl " + javaModule
	// answerTimeout allows for a JVM that is still starting on a loaded machine.
	answerTimeout = time.Minute
)

// jvm is the process that runs the autoscaler. Main.java describes the protocol.
type jvm struct {
	cmd      *exec.Cmd
	requests io.WriteCloser
	answers  *bufio.Reader
}

func startJVM(root string) (*jvm, error) {
	target := filepath.Join(root, javaModule, "target")
	libraries, err := os.ReadFile(filepath.Join(target, "classpath.txt"))
	if err != nil {
		return nil, fmt.Errorf("run %q in the repository's root first: %w", buildCommand, err)
	}
	jar := filepath.Join(target, "weir-rival.jar")
	classPath := jar + string(os.PathListSeparator) + strings.TrimSpace(string(libraries))
	cmd := exec.Command("java",
		// The JVM's own warnings would otherwise come among the answers.
		"-Xlog:disable", "-XX:+DisplayVMOutputToStderr",
		// Flink throws and catches an exception for each NaN that it rounds. Their traces took half of its time.
		"-XX:-StackTraceInThrowable",
		"-XX:+UseSerialGC", "-XX:-UsePerfData", "-Xms64m", "-Xmn16m", "-cp", classPath, "weir.rival.Main")
	cmd.Stderr = os.Stderr
	// The JVM ends with its input, so it cannot outlive this process.
	requests, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	answers, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start the Flink autoscaler: %w", err)
	}
	return &jvm{cmd: cmd, requests: requests, answers: bufio.NewReader(answers)}, nil
}

// ask sends one line, and returns the fields that follow the answer's "ok".
func (j *jvm) ask(request []byte) ([]string, error) {
	defer time.AfterFunc(answerTimeout, func() { _ = j.cmd.Process.Kill() }).Stop()
	if _, err := j.requests.Write(append(request, '\n')); err != nil {
		return nil, fmt.Errorf("the Flink autoscaler has ended: %w", err)
	}
	line, err := j.answers.ReadString('\n')
	if err != nil {
		return nil, fmt.Errorf("the Flink autoscaler ended, or was silent for %s: %w", answerTimeout, err)
	}
	line = strings.TrimSuffix(line, "\n")
	fields := strings.Split(line, "\t")
	if fields[0] != "ok" {
		return nil, errors.New(strings.TrimPrefix(line, "error\t"))
	}
	return fields[1:], nil
}

func (j *jvm) stop() error {
	return errors.Join(j.requests.Close(), j.cmd.Wait())
}
