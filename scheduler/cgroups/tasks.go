package cgroups

import (
	"bytes"
	"errors"
	"io/fs"

	"github.com/weir-sidecar/weir/scheduler/threads"
)

// tasks is one sample of a process's threads.
type tasks struct {
	ids []string
	// runnable counts those that run or wait for a core.
	runnable int
}

// readTasks fails if any thread is a real-time one. The kernel may forbid those in a group, and a
// cap would stall them at safepoints.
func readTasks(p threads.Process) (tasks, error) {
	// These count from the field after the thread's name.
	const stateField, priorityField, policyField = 0, 37, 38
	const schedDeadline = "6"
	var all tasks
	entries, _ := fs.ReadDir(p.Folder.FS(), "task")
	for _, entry := range entries {
		stat, _ := p.Folder.ReadFile("task/" + entry.Name() + "/stat")
		fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
		if len(fields) <= policyField {
			// It has ended.
			continue
		}
		if string(fields[priorityField]) != "0" || string(fields[policyField]) == schedDeadline {
			return tasks{}, errors.New("it has real-time threads, which are left alone")
		}
		if string(fields[stateField]) == "R" {
			all.runnable++
		}
		all.ids = append(all.ids, entry.Name())
	}
	return all, nil
}

func isAlive(p threads.Process, id string) bool {
	_, err := p.Folder.Stat("task/" + id + "/stat")
	return err == nil
}
