package devcluster

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
)

// writeKafka lays out one process that is both broker and controller.
func (c *Cluster) writeKafka(ctx context.Context, p plan, opts Options) error {
	jars, err := kafkaRelease.fetch(ctx, opts.Progress)
	if err != nil {
		return err
	}
	d := p.kafka
	after := func(ports uint16) string {
		return netip.AddrPortFrom(d.address.Addr(), d.address.Port()+ports).String()
	}
	c.Kafka = d.address.String()
	listeners := "PLAINTEXT://" + c.Kafka
	settings := map[string]string{
		"process.roles":                  "broker,controller",
		"node.id":                        "1",
		"log.dirs":                       "./data",
		"controller.listener.names":      "CONTROLLER",
		"controller.quorum.voters":       "1@" + after(1),
		"listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SECURED:SASL_SSL",
		// A spout that starts first would otherwise make its topic, with one partition.
		"auto.create.topics.enable":                "false",
		"offsets.topic.replication.factor":         "1",
		"offsets.topic.num.partitions":             "1",
		"transaction.state.log.replication.factor": "1",
		"transaction.state.log.min.isr":            "1",
		"transaction.state.log.num.partitions":     "1",
		"log.retention.hours":                      "6",
		"log.segment.bytes":                        "67108864",
		"log.cleaner.dedupe.buffer.size":           "4194304",
	}
	if opts.SecuredKafka != nil {
		c.SecuredKafka = after(2)
		listeners += ",SECURED://" + c.SecuredKafka
	}
	for key, value := range opts.SecuredKafka {
		settings["listener.name.secured."+key] = value
	}
	settings["advertised.listeners"], settings["listeners"] = listeners, listeners+",CONTROLLER://"+after(1)

	java := func(args ...string) string {
		return c.javaCommand(
			d,
			slices.Concat(strings.Fields(jvmFlags), []string{"-cp", filepath.Join(jars, "lib", "*")}, args)...)
	}
	// A cluster's id is 16 bytes in Base64, whose last letter leaves no bits over.
	format := java("kafka.tools.StorageTool",
		"format", "--cluster-id", rand.Text()[:21]+"A", "--config", "server.properties")
	if err := c.writeScript(d, format+" &&\nexec "+java("kafka.Kafka", "server.properties")); err != nil {
		return err
	}
	var properties []byte
	escape := strings.NewReplacer(`\`, `\\`, "\n", `\n`)
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		properties = fmt.Appendf(properties, "%s=%s\n", key, escape.Replace(settings[key]))
	}
	return writeFiles(map[string][]byte{filepath.Join(c.Dir, d.name, "server.properties"): properties})
}
