package devcluster

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/weir-sidecar/weir/integration/internal/site"
)

const (
	supervisorCount    = 2
	slotsPerSupervisor = 3
)

// daemon is one of the cluster's long-running JVMs. Its name is also its folder's.
type daemon struct {
	name    string
	host    site.Host
	address netip.AddrPort
	slots   []int
}

func (d daemon) isSupervisor() bool { return len(d.slots) > 0 }

// plan gives each daemon its address.
type plan struct {
	zookeeper             daemon
	nimbuses, supervisors []daemon
	// The broker's other listeners have the two ports after its own.
	kafka daemon
}

func newPlan(port uint16, layout *site.Site) (p plan) {
	if layout == nil {
		loopback := func(n int) site.Host {
			address := netip.AddrFrom4([4]byte{127, 0, 0, byte(n)})
			return site.Host{Name: address.String(), Address: address}
		}
		layout = &site.Site{Nimbuses: []site.Host{loopback(1)}}
		for i := range supervisorCount {
			// Storm tells machines apart by host name.
			layout.Supervisors = append(layout.Supervisors, loopback(i+2))
		}
	}
	next := func() uint16 { port++; return port - 1 }
	on := func(host site.Host, name string, port uint16) daemon {
		return daemon{name: name, host: host, address: netip.AddrPortFrom(host.Address, port)}
	}
	p.zookeeper = on(layout.Nimbuses[0], "zookeeper", next())
	p.nimbuses = []daemon{on(layout.Nimbuses[0], "nimbus", next())}
	for i, host := range layout.Nimbuses[1:] {
		p.nimbuses = append(p.nimbuses, on(host, fmt.Sprintf("nimbus-%d", i+2), p.nimbuses[0].address.Port()))
	}
	for i, host := range layout.Supervisors {
		s := on(host, fmt.Sprintf("supervisor-%d", i+1), next())
		for range slotsPerSupervisor {
			s.slots = append(s.slots, int(next()))
		}
		p.supervisors = append(p.supervisors, s)
	}
	p.kafka = on(layout.Nimbuses[0], "kafka", next())
	return p
}

// SchedulerClass is the value of storm.scheduler that installs Weir's.
const SchedulerClass = "weir.scheduler.PinningScheduler"

// writeDaemons gives each daemon a fresh folder with its settings and a run.sh, and writes the
// settings of clients.
func (c *Cluster) writeDaemons(p plan, opts Options) error {
	shared, extra := sharedSettings(p), opts.Settings
	if !opts.Stock {
		maps.Copy(shared, shortTimers())
	}
	if c.site != nil {
		delete(shared, "storm.thrift.transport")
		delete(shared, "storm.messaging.transport")
		maps.Copy(shared, c.site.Settings)
	}
	if err := writeYAML(c.home("conf", "storm.yaml"), merged(shared, extra)); err != nil {
		return err
	}
	if err := c.writeZooKeeper(p.zookeeper); err != nil {
		return err
	}
	for _, n := range p.nimbuses {
		own := map[string]any{"storm.metricstore.rocksdb.location": filepath.Join(c.Dir, n.name, "metrics")}
		if c.ProbeSocket != "" {
			own["nimbus.topology.validator"] = "weir.storm.Installer"
			own["weir.probe.socket"] = c.ProbeSocket
		}
		if opts.Scheduler {
			own["storm.scheduler"] = SchedulerClass
		}
		const class = "org.apache.storm.daemon.nimbus.Nimbus"
		if err := c.writeStormDaemon(n, class, merged(shared, own, extra)); err != nil {
			return err
		}
	}
	for i, s := range p.supervisors {
		own := map[string]any{
			"supervisor.thrift.port":    s.address.Port(),
			"supervisor.slots.ports":    s.slots,
			"supervisor.scheduler.meta": map[string]string{"supervisor": fmt.Sprint(i + 1)},
		}
		const class = "org.apache.storm.daemon.supervisor.Supervisor"
		if err := c.writeStormDaemon(s, class, merged(shared, own, extra)); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) writeZooKeeper(d daemon) error {
	layout := cmp.Or(c.site, &site.Site{})
	err := c.writeRunScript(d, slices.Concat(layout.ZooKeeperJVM, []string{
		"-Dzookeeper.forceSync=no", // the data does not outlive the cluster
		"org.apache.storm.shade.org.apache.zookeeper.server.ZooKeeperServerMain", "./zoo.cfg"})...)
	if err != nil {
		return err
	}
	cfg := fmt.Sprintf(
		"dataDir=./data\nclientPortAddress=%s\nclientPort=%d\n"+
			"tickTime=2000\nmaxClientCnxns=0\nadmin.enableServer=false\n%s",
		d.address.Addr(),
		d.address.Port(),
		layout.ZooKeeperSettings,
	)
	return writeFiles(map[string][]byte{filepath.Join(c.Dir, d.name, "zoo.cfg"): []byte(cfg)})
}

func (c *Cluster) writeStormDaemon(d daemon, class string, settings map[string]any) error {
	dir := filepath.Join(c.Dir, d.name)
	conf := filepath.Join(dir, "storm.yaml")
	if err := c.writeRunScript(d, "-Dstorm.conf.file="+conf, "-Dstorm.log.dir="+dir, class); err != nil {
		return err
	}
	return writeYAML(conf, merged(settings, map[string]any{
		"storm.local.dir":      filepath.Join(dir, "data"),
		"storm.local.hostname": d.host.Name,
	}))
}

func (c *Cluster) writeRunScript(d daemon, args ...string) error {
	home := c.home()
	if d.isSupervisor() {
		home = c.supervisorHome()
	}
	return c.writeScript(d, "exec "+c.javaCommand(d, append(c.javaArgs(home), args...)...))
}

func (c *Cluster) writeScript(d daemon, script string) error {
	dir := filepath.Join(c.Dir, d.name)
	if err := recreate(dir, "data", "tmp"); err != nil {
		return err
	}
	return writeFiles(map[string][]byte{filepath.Join(dir, "run.sh"): []byte(script + "\n")})
}

func (c *Cluster) javaCommand(d daemon, args ...string) string {
	before := d.host.Enter
	if c.site != nil && c.site.JavaHome != "" {
		// A supervisor starts its workers with that one.
		before = slices.Concat(before, []string{"env", "JAVA_HOME=" + c.site.JavaHome})
	}
	words := slices.Concat(
		before,
		[]string{c.state.Java, "-Xmx512m", "-Djava.io.tmpdir=" + filepath.Join(c.Dir, d.name, "tmp")},
		args,
	)
	for i, word := range words {
		words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(words, " \\\n\t")
}

// javaArgs are the options common to daemons and clients, with more entries for the class path.
func (c *Cluster) javaArgs(home string, classPath ...string) []string {
	classPath = append([]string{filepath.Join(home, "lib", "*"), filepath.Join(home, "extlib", "*")}, classPath...)
	return append(slices.Concat(strings.Fields(jvmFlags), cmp.Or(c.site, &site.Site{}).JVM),
		"-Dstorm.home="+home,
		"-Dlog4j.configurationFile="+filepath.Join(home, "log4j2", "console.xml"),
		"-cp", strings.Join(classPath, ":"))
}

func writeYAML(path string, settings map[string]any) error {
	data, err := yaml.Marshal(settings)
	if err != nil {
		return err
	}
	return writeFiles(map[string][]byte{path: data})
}
