package collector

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/prometheus/procfs"

	"github.com/weir-sidecar/weir/instrumentation/collector/internal/probewire"
)

// ThisMachine stands for the one on which the collector runs.
const ThisMachine = "local"

// kernelID tells hosts that are containers of one machine from those that are not.
func (c *Collector) kernelID() string {
	id, _ := os.ReadFile(filepath.Join(c.proc, "sys/kernel/random/boot_id"))
	name, _ := os.Hostname()
	return cmp.Or(strings.TrimSpace(string(id)), name)
}

// readMachine gives no cores if the kernel keeps no account of them.
func (c *Collector) readMachine(id string) *probewire.Machine {
	machine := &probewire.Machine{Id: id}
	fs, err := procfs.NewFS(c.proc)
	if err != nil {
		return machine
	}
	if stat, err := fs.Stat(); err == nil {
		all := stat.CPUTotal
		machine.Cores, machine.Idle = int32(len(stat.CPU)), all.Idle+all.Iowait
		machine.Total = machine.Idle + all.User + all.Nice + all.System + all.IRQ + all.SoftIRQ + all.Steal
	}
	return machine
}

// idleCores returns how many cores of each machine stood idle since the previous call, where that is known.
func (r *Reader) idleCores() map[string]float64 {
	c, before := r.collector, r.machines
	r.machines = map[string]*probewire.Machine{}
	c.mu.Lock()
	for h := range c.hosts {
		r.machines[h.machine.Id] = h.machine
	}
	c.mu.Unlock()
	r.machines[ThisMachine] = c.readMachine(ThisMachine)
	idle := map[string]float64{}
	for id, now := range r.machines {
		if was := before[id]; was.GetTotal() > 0 && now.Total > was.Total {
			idle[id] = float64(now.Cores) * min(max(0, now.Idle-was.Idle)/(now.Total-was.Total), 1)
		}
	}
	return idle
}
