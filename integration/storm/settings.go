package storm

import (
	"cmp"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/integration/internal/nimbus"
)

// The names by which the probe's jar appears in Storm's settings.
const (
	installerClass = "weir.storm.Installer"
	hookClass      = "weir.storm.CountingHook"
	schedulerClass = "weir.scheduler.PinningScheduler"
	defaultSocket  = "/run/weir/probe.sock"
)

const blacklistKey = "blacklist.scheduler.resume.time.secs"

// clusterSettings is all that is kept of Nimbus's settings, which hold secrets.
type clusterSettings struct {
	// probeSocket is empty if the probe is not installed.
	probeSocket string
	// installs is set if Nimbus adds the probe at submit, and otherVersions if workers may run on
	// other class paths than its own.
	installs, otherVersions bool
	resourceAware           bool
	blobACLs                bool
	// authenticated is set if Weir proves to Nimbus who it is.
	authenticated bool
	// ships is set if the installer sends the probe's jar with each topology.
	ships      bool
	noSymlinks bool
	// blobCheck is how often supervisors look for changed blobs.
	blobCheck time.Duration
	// blacklistFor is how long Nimbus keeps a supervisor on its blacklist.
	blacklistFor time.Duration
	quota        quota
	// inherited has every key, and the values that a topology may tune.
	inherited settings
	// pins is set if Nimbus uses Weir's scheduler, which reads this node of these servers.
	pins          bool
	placementPath string
	zooKeeper     []string
}

func readClusterSettings(s settings) clusterSettings {
	cluster := clusterSettings{
		probeSocket:   s.text("weir.probe.socket"),
		resourceAware: strings.HasSuffix(s.text("storm.scheduler"), "ResourceAwareScheduler"),
		blobACLs: strings.EqualFold(fmt.Sprint(s["storm.blobstore.acl.validation.enabled"]),
			"true"),
		inherited: plainValues(s),
	}
	classPaths, _ := s["supervisor.worker.version.classpath.map"].(map[string]any)
	cluster.installs = s.text("nimbus.topology.validator") == installerClass
	cluster.otherVersions = len(classPaths) > 0
	cluster.ships = s["weir.probe.ships"] == true
	cluster.quota = readQuota(s, cluster.resourceAware)
	cluster.noSymlinks = s["storm.disable.symlinks"] == true
	cluster.blobCheck = time.Duration(
		cmp.Or(s.number("supervisor.localizer.update.blob.interval.secs"), 30),
	) * time.Second
	cluster.blacklistFor = time.Duration(cmp.Or(s.number(blacklistKey), 1800)) * time.Second
	if cluster.probeSocket == "" && cluster.installs {
		cluster.probeSocket = defaultSocket
	}
	cluster.pins = s.text("storm.scheduler") == schedulerClass
	if cluster.pins {
		cluster.placementPath = cmp.Or(s.text("weir.placement.path"),
			"/weir"+strings.TrimSuffix(s.text("storm.zookeeper.root"), "/")+"-placement")
		for _, host := range s.texts("storm.zookeeper.servers") {
			cluster.zooKeeper = append(cluster.zooKeeper,
				net.JoinHostPort(host, strconv.Itoa(s.number("storm.zookeeper.port"))))
		}
	}
	return cluster
}

// settings reads Storm's loosely typed settings. A wrong type counts as unset.
type settings map[string]any

func (s settings) text(key string) string {
	text, _ := s[key].(string)
	return text
}

func (s settings) number(key string) int {
	number, _ := s.amount(key)
	return int(number)
}

func (s settings) amount(key string) (amount float64, set bool) {
	switch value := s[key].(type) {
	case float64:
		return value, true
	case nimbus.Decimal:
		return float64(value), true
	}
	number, err := strconv.Atoi(s.text(key))
	return float64(number), err == nil
}

func (s settings) texts(key string) []string {
	list, _ := s[key].([]any)
	var texts []string
	for _, item := range list {
		if text, ok := item.(string); ok {
			texts = append(texts, text)
		}
	}
	return texts
}
