// Package site describes a local cluster that is laid out like a real one, for the project's own tests.
package site

import "net/netip"

// Site has Storm's own transports, which listen on every interface. So it is only for a process
// in a network namespace of its own.
type Site struct {
	// Version is Storm's, and JavaHome the JDK that runs it. Each has a default.
	Version, JavaHome string
	// ZooKeeper runs beside the first Nimbus.
	Nimbuses, Supervisors []Host
	ProbeSocket           string
	// Settings are for storm.yaml, and may change the transports.
	Settings map[string]any
	// JVM are options for Storm's daemons and clients, and ZooKeeperJVM for ZooKeeper.
	JVM, ZooKeeperJVM []string
	// ZooKeeperSettings are more lines of zoo.cfg.
	ZooKeeperSettings string
}

// Host is where daemons run.
type Host struct {
	// Name is an address, or "localhost".
	Name    string
	Address netip.Addr
	// Enter goes before a command, to run it on this host and in the same folder.
	Enter []string
}
