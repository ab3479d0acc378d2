package doctor

import (
	"context"
	"fmt"
	"strings"

	"github.com/weir-sidecar/weir/integration/kafka"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar"
	"github.com/weir-sidecar/weir/sidecar/internal/wiring"
)

// examineKafka runs one cycle of the loop, so that it asks just the brokers that a sidecar would.
func examineKafka(ctx context.Context, o Options, e engine.Engine) []engine.Check {
	brokers := kafka.New(wiring.KafkaOptions(o.Config.Kafka))
	defer brokers.Close()
	gauge := &examiningGauge{Gauge: brokers}
	options := sidecar.Options{Config: wiring.AccessOnly(o.Config), Engine: e, Gauge: gauge, Builtins: o.Parts.Policies}
	if _, err := observeOnce(ctx, options); err != nil {
		return notChecked("kafka", err)
	}
	if len(gauge.checks) == 0 {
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
		check := engine.Check{
			Name:     "kafka",
			Topology: r.Topology.Name,
			Grade:    engine.Warning,
			Text:     strings.Join(r.Topology.Notes, " "),
		}
		switch partitions, answered := r.Spout.Source.Partitions.Get(); {
		case r.Refusal != "":
			check.Remedy = "Add that line, or allow_topics, if the owner of the topology may see those topics."
		case !answered:
			check.Remedy = "Check that the topics exist, and that this host reaches the brokers. " +
				"Give any that need TLS, SASL or another address under kafka.clusters."
			if r.Configured {
				check.Grade = engine.Failed
			}
		case check.Text != "":
			check.Remedy = "Give what the spout reads under sources in its entry."
		default:
			check.Grade = engine.Passed
			check.Text = fmt.Sprintf("The brokers of %s answer. Partitions: %d.", r.Spout.Name, partitions)
		}
		g.checks = append(g.checks, check)
	}
}
