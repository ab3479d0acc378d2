package rig

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// WorkerLogsWith counts the logs of a topology's workers that hold some text, or returns -1 if it has no log.
func (r *Rig) WorkerLogsWith(id, text string) int {
	logs, found := 0, 0
	_ = filepath.WalkDir(r.Cluster.Dir, func(path string, entry fs.DirEntry, _ error) error {
		if strings.Contains(path, id) && entry.Name() == "worker.log" {
			logs++
			if log, _ := os.ReadFile(path); bytes.Contains(log, []byte(text)) {
				found++
			}
		}
		return nil
	})
	if logs == 0 {
		return -1
	}
	return found
}

// WorkerCrashes returns when a topology's workers ended with nobody stopping them, by the supervisors' logs.
func (r *Rig) WorkerCrashes(id string) (crashes []time.Time) {
	logs, _ := filepath.Glob(filepath.Join(r.Cluster.Dir, "supervisor*", "daemon.log"))
	for _, path := range logs {
		log, _ := os.ReadFile(path)
		var exited time.Time
		for line := range strings.Lines(string(log)) {
			switch {
			case strings.Contains(line, " exited with code: "):
				exited = timeOfLine(line)
			case strings.Contains(line, "main process has exited for topology: "+id):
				// The supervisor writes this up to three seconds after the exit.
				crashes = append(crashes, exited)
			}
		}
	}
	slices.SortFunc(crashes, time.Time.Compare)
	return crashes
}

// timeOfLine dates a line of the last 24 hours, which begins with the time of day.
func timeOfLine(line string) time.Time {
	now := time.Now()
	clock, _, _ := strings.Cut(line, " ")
	at, _ := time.ParseInLocation(time.DateTime, now.Format(time.DateOnly)+" "+clock, time.Local)
	if at.After(now) {
		return at.AddDate(0, 0, -1)
	}
	return at
}
