package devcluster

import (
	"errors"
	"maps"
	"slices"
	"strings"
)

// jvmFlags trade peak speed for a quick start and few threads.
const jvmFlags = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1"

// reservedSettings are those on which confinement and clean-up depend.
var reservedSettings = []string{
	"nimbus.seeds", "nimbus.thrift.port", "nimbus.thrift.tls.port", "nimbus.thrift.transport",
	"storm.local.dir", "storm.local.hostname", "storm.messaging.transport", "storm.thrift.transport",
	"storm.zookeeper.port", "storm.zookeeper.servers",
	"supervisor.slots.ports", "supervisor.thrift.port", "supervisor.thrift.transport",
	"weir.probe.socket",
}

func checkSettings(settings map[string]any) error {
	var errs []error
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if strings.TrimSpace(key) == "" {
			errs = append(errs, invalidf("a setting has no name"))
		} else if slices.Contains(reservedSettings, key) {
			errs = append(errs,
				invalidf("%s cannot be set: the local cluster chooses its own addresses, folders and transports", key))
		}
	}
	return errors.Join(errs...)
}

// sharedSettings are what every daemon and client of the cluster reads.
func sharedSettings(p plan) map[string]any {
	var seeds []string
	for _, n := range p.nimbuses {
		seeds = append(seeds, n.host.Name)
	}
	return map[string]any{
		"storm.zookeeper.servers":   []string{p.zookeeper.host.Name},
		"storm.zookeeper.port":      p.zookeeper.address.Port(),
		"nimbus.seeds":              seeds,
		"nimbus.thrift.port":        p.nimbuses[0].address.Port(),
		"storm.thrift.transport":    "weir.dev.LoopbackThrift",
		"storm.messaging.transport": "weir.dev.LoopbackMessaging",

		// A topology's own options come later on the command line, and so win.
		"worker.childopts":                    "-Xmx%HEAP-MEM%m " + jvmFlags,
		"topology.worker.logwriter.childopts": "-Xmx64m " + jvmFlags,
	}
}

// shortTimers make Storm react within a second or two.
func shortTimers() map[string]any {
	return map[string]any{
		"executor.metrics.frequency.secs":                1,
		"nimbus.monitor.freq.secs":                       1,
		"storm.messaging.netty.max_wait_ms":              200,
		"storm.messaging.netty.min_wait_ms":              50,
		"supervisor.localizer.update.blob.interval.secs": 2,
		"supervisor.monitor.frequency.secs":              1,
		"supervisor.worker.shutdown.sleep.secs":          1,
		"task.refresh.poll.secs":                         1,
		"topology.message.timeout.secs":                  10,
	}
}

func merged(layers ...map[string]any) map[string]any {
	all := map[string]any{}
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	return all
}
