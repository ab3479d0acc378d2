package threads

import (
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"time"
)

const unpinInterval = 2 * time.Second

// UnpinChildren gives all cores back to the threads that a pinned one has started, which inherit its
// core but not its priority. It may be called often.
func (mgr *Manager) UnpinChildren(p Process) {
	mgr.mu.Lock()
	defer mgr.mu.Unlock()
	if _, lately := mgr.unpinnedAt[p.PID]; lately {
		return
	} else if mgr.unpinnedAt == nil {
		mgr.unpinnedAt = map[int]time.Time{}
	}
	mgr.unpinnedAt[p.PID] = time.Now()
	var cores, held []int
	for _, g := range mgr.groups {
		if core, pinned := g.inForce.CPU.Get(); pinned && g.threads[0].pid == p.PID {
			cores = append(cores, core)
			held = append(held, g.want.Threads...)
		}
	}
	if len(cores) == 0 {
		return
	}
	tasks, _ := fs.ReadDir(p.Folder.FS(), "task")
	for _, task := range tasks {
		id, _ := strconv.Atoi(task.Name())
		if stat, err := p.Folder.Open(fmt.Sprintf("task/%d/stat", id)); err == nil {
			if !slices.Contains(held, id) {
				thread{id, p.PID, stat}.unpin(cores)
			}
			_ = stat.Close()
		}
	}
}
