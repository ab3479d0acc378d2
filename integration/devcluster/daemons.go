package devcluster

import (
	"fmt"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	supervisorCount    = 2
	slotsPerSupervisor = 3
)

// daemon is one of the cluster's long-running JVMs. Its name is also its folder's.
type daemon struct {
	name    string
	address netip.AddrPort
	slots   []int
}

// plan gives each daemon its address.
type plan struct {
	zookeeper, nimbus daemon
	supervisors       []daemon
	// The broker's other listeners have the two ports after its own.
	kafka daemon
}

func newPlan(port uint16) plan {
	next := func() uint16 { port++; return port - 1 }
	host := netip.AddrFrom4([4]byte{127, 0, 0, 1})
	p := plan{
		zookeeper: daemon{name: "zookeeper", address: netip.AddrPortFrom(host, next())},
		nimbus:    daemon{name: "nimbus", address: netip.AddrPortFrom(host, next())},
	}
	for i := range supervisorCount {
		// Storm tells machines apart by host name.
		host = host.Next()
		s := daemon{name: fmt.Sprintf("supervisor-%d", i+1), address: netip.AddrPortFrom(host, next())}
		for range slotsPerSupervisor {
			s.slots = append(s.slots, int(next()))
		}
		p.supervisors = append(p.supervisors, s)
	}
	p.kafka = daemon{name: "kafka", address: netip.AddrPortFrom(p.nimbus.address.Addr(), next())}
	return p
}

// writeDaemons gives each daemon a fresh folder with its settings and a run.sh, and writes the
// settings of clients.
func (c *Cluster) writeDaemons(p plan, extra map[string]any) error {
	shared := sharedSettings(p)
	if err := writeYAML(c.home("conf", "storm.yaml"), merged(shared, extra)); err != nil {
		return err
	}
	if err := c.writeZooKeeper(p.zookeeper); err != nil {
		return err
	}
	nimbus := map[string]any{"storm.metricstore.rocksdb.location": filepath.Join(c.Dir, p.nimbus.name, "metrics")}
	if c.ProbeSocket != "" {
		nimbus["nimbus.topology.validator"] = "weir.storm.Installer"
		nimbus["weir.probe.socket"] = c.ProbeSocket
	}
	if err := c.writeStormDaemon(p.nimbus, "org.apache.storm.daemon.nimbus.Nimbus", merged(shared, nimbus, extra)); err != nil {
		return err
	}
	for _, s := range p.supervisors {
		own := map[string]any{"supervisor.thrift.port": s.address.Port(), "supervisor.slots.ports": s.slots}
		if err := c.writeStormDaemon(s, "org.apache.storm.daemon.supervisor.Supervisor", merged(shared, own, extra)); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) writeZooKeeper(d daemon) error {
	err := c.writeRunScript(d,
		"-Dzookeeper.forceSync=no", // the data does not outlive the cluster
		"org.apache.storm.shade.org.apache.zookeeper.server.ZooKeeperServerMain", "./zoo.cfg")
	if err != nil {
		return err
	}
	cfg := fmt.Sprintf("dataDir=./data\nclientPortAddress=%s\nclientPort=%d\ntickTime=2000\nmaxClientCnxns=0\nadmin.enableServer=false\n",
		d.address.Addr(), d.address.Port())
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
		"storm.local.hostname": d.address.Addr().String(),
	}))
}

func (c *Cluster) writeRunScript(d daemon, args ...string) error {
	return c.writeScript(d, "exec "+c.javaCommand(d, append(c.javaArgs(), args...)...))
}

func (c *Cluster) writeScript(d daemon, script string) error {
	dir := filepath.Join(c.Dir, d.name)
	if err := recreate(dir, "data", "tmp"); err != nil {
		return err
	}
	return writeFiles(map[string][]byte{filepath.Join(dir, "run.sh"): []byte(script + "\n")})
}

func (c *Cluster) javaCommand(d daemon, args ...string) string {
	words := slices.Concat([]string{c.state.Java, "-Xmx512m", "-Djava.io.tmpdir=" + filepath.Join(c.Dir, d.name, "tmp")}, args)
	for i, word := range words {
		words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(words, " \\\n\t")
}

// javaArgs are the options common to daemons and clients, with more entries for the class path.
func (c *Cluster) javaArgs(classPath ...string) []string {
	classPath = append([]string{c.home("lib", "*"), c.home("extlib", "*")}, classPath...)
	return append(strings.Fields(jvmFlags),
		"-Dstorm.home="+c.home(),
		"-Dlog4j.configurationFile="+c.home("log4j2", "console.xml"),
		"-cp", strings.Join(classPath, ":"))
}

func writeYAML(path string, settings map[string]any) error {
	data, err := yaml.Marshal(settings)
	if err != nil {
		return err
	}
	return writeFiles(map[string][]byte{path: data})
}
