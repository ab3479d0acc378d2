package devcluster

import (
	"errors"
	"os/exec"
	"runtime"
	"strings"
	"time"
)

// runTied runs a short-lived command that dies with this process.
func runTied(cmd *exec.Cmd) error {
	// The kernel ties the child to the thread that forked it, so that thread must stay.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	cmd.SysProcAttr = dieWithParent()
	// A grandchild that holds the output open must not hold us too.
	cmd.WaitDelay = time.Second
	if err := cmd.Run(); !errors.Is(err, exec.ErrWaitDelay) {
		return err
	}
	return nil
}

// excerpt returns the end of a JVM's output without its stack frames, indented for an error.
func excerpt(output string) string {
	const maxLines, maxWidth = 10, 400
	var lines []string
	for line := range strings.Lines(output) {
		line = strings.TrimSpace(line)
		if line == "" || strings.HasPrefix(line, "at ") || strings.HasPrefix(line, "... ") {
			continue
		}
		if len(line) > maxWidth {
			line = strings.ToValidUTF8(line[:maxWidth], "") + "..."
		}
		lines = append(lines, "  "+line)
	}
	return strings.Join(lines[max(0, len(lines)-maxLines):], "\n")
}
