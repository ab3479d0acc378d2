package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/weir-sidecar/weir/integration/kafka"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/wiring"
)

// examineKafka takes one look through the loop, so that it asks just the brokers that a sidecar would.
func examineKafka(ctx context.Context, parts wiring.Parts, c config.Config, e engine.Engine) []engine.Check {
	look := wiring.AccessOnly(c)
	brokers := kafka.New(wiring.KafkaOptions(c.Kafka))
	defer brokers.Close()
	gauge := &examiningGauge{Gauge: brokers}
	s, err := sidecar.New(sidecar.Options{Config: look, Engine: e, Gauge: gauge, Builtins: parts.Policies})
	if err == nil {
		err = s.Drive(ctx, func(api.Status) bool { return false })
	}
	if err != nil {
		return []engine.Check{{Name: "kafka", Grade: engine.Warning, Text: fmt.Sprintf("It could not be checked: %v.", err), Remedy: "Mend that, and ask again."}}
	} else if len(gauge.checks) == 0 {
		return []engine.Check{{Name: "kafka", Grade: engine.Passed, Text: "No spout is known to read from Kafka."}}
	}
	return gauge.checks
}

// examiningGauge notes how each spout's brokers answered.
type examiningGauge struct {
	engine.Gauge
	checks []engine.Check
}

func (g *examiningGauge) Measure(ctx context.Context, readers []engine.Reader) {
	// With a topology of its own, each reader's notes can be told from the others'.
	for i, r := range readers {
		own := *r.Topology
		own.Notes, readers[i].Topology = nil, &own
	}
	g.Gauge.Measure(ctx, readers)
	for _, r := range readers {
		check := engine.Check{Name: "kafka", Topology: r.Topology.Name, Grade: engine.Warning, Text: strings.Join(r.Topology.Notes, " ")}
		switch partitions, answered := r.Spout.Source.Partitions.Get(); {
		case r.Refusal != "":
			check.Remedy = "Add that line, or allow_topics, if the owner of the topology may see those topics."
		case !answered:
			check.Remedy = "Check that the topics exist, and that this host reaches the brokers. Give any that need TLS, SASL or another address under kafka.clusters."
			if r.Configured {
				check.Grade = engine.Failed
			}
		case check.Text != "":
			check.Remedy = "Give what the spout reads under sources in its entry."
		default:
			check.Grade, check.Text = engine.Passed, fmt.Sprintf("The brokers of %s answer. Partitions: %d.", r.Spout.Name, partitions)
		}
		g.checks = append(g.checks, check)
	}
}
