package ha

import (
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/config"
)

func TestAHistorysQueryIsPartOfTheFingerprint(t *testing.T) {
	of := func(query, server string) string {
		entry := config.DefaultTopology("a")
		entry.History = &config.History{Query: query}
		return fingerprintOf(
			&config.Config{Topologies: []config.Topology{entry}, Prometheus: &config.Prometheus{URL: server}},
		)
	}
	if of("x", "near") == of("y", "near") || of("x", "near") != of("x", "far") {
		t.Error("the query must count, and the server must not")
	}
}

func TestHostsAgreeOnAHistoryWhereverTheirFilesAre(t *testing.T) {
	fingerprint := func(path string, rates ...float64) string {
		entry := config.DefaultTopology("*")
		entry.History = &config.History{File: path}
		entry.Past = instrumentation.History{Start: time.Unix(0, 0), Step: time.Minute, Rates: rates}
		return fingerprintOf(&config.Config{Topologies: []config.Topology{entry}})
	}
	own := fingerprint("/etc/weir/load.csv", 1, 2)
	if own != fingerprint("/opt/weir/load.csv", 1, 2) || own == fingerprint("/etc/weir/load.csv", 1, 3) {
		t.Error("a history does not count by its rates alone")
	}
}
