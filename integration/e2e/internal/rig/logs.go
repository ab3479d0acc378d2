package rig

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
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
