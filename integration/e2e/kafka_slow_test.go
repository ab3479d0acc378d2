//go:build cluster && slow

package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	rdkafka "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"os"
	"path/filepath"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/credentials"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/integration/kafka"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/api"
)

func TestABacklogFromNoCommitToRetention(t *testing.T) {
	produceAll(t, "--topic", "aging", "--partitions", "1", "--rate", "10000", "--for", "100ms")
	g, admin := newGauged(t, engine.Subscription{Topics: []string{"aging", "absent"}, Group: "nobody"}), kafkaAdmin(t)
	r := g.awaitNote("has no commit on 1 of 1")
	if r.Backlog != (instrumentation.Maybe[float64]{}) || r.Offered != instrumentation.Known(0.0) ||
		!strings.Contains(r.Notes, "do not exist: absent") {
		t.Errorf("%+v", r)
	}
	for _, group := range must(admin.ListConsumerGroups(bounded(t)))(t).Valid {
		if group.GroupID == "nobody" {
			t.Error("the gauge has joined the group, or committed for it")
		}
	}
	if _, made := must(admin.GetMetadata(nil, true, 60_000))(t).Topics["absent"]; made {
		t.Error("the gauge has made a topic")
	}

	commitAt(t, "nobody", "aging", 100, "")
	g.awaitBacklog(900)
	must(admin.DeleteRecords(bounded(t), []rdkafka.TopicPartition{{Topic: new("aging"), Offset: 400}}))(t)
	g.awaitBacklog(600)
	g.awaitNote("at least 300 records were deleted unread")

	produceAll(t, "--topic", "aging", "--partitions", "3", "--rate", "0", "--for", "1ms")
	g.await("the new partitions", func(r gaugeReading) bool {
		return r.Partitions == instrumentation.Known(3) && r.Backlog == instrumentation.Known(600.0)
	})
}

func TestAFrozenBrokerLeavesTheBacklogUnknownAndShrinksNothing(t *testing.T) {
	producer := produce(t, "--topic frozen --rate 100")
	// Without the probe, all comes from the commits.
	sidecar := startSidecar(
		t,
		quick(
			fmt.Sprintf("mode: advise, stateless: [count, rank], sources: {tweets: {brokers: [%q], group: frozen}}",
				shared.Cluster.Kafka),
			"shrink_delay: 0s",
		),
	)
	j := submit(
		t,
		sidecar,
		rig.Sample{Name: "frozen", Class: samples.Hashtags, Settings: map[string]any{"weir.probe.enabled": false}},
		"--topic frozen --extract-executors 4",
	)
	j.awaitNoBacklog()
	j.await("advice to shrink", func(t api.Topology) bool { return rig.Reason(t) == "overprovisioned" })
	must(producer.Stop())(t)

	thaw := freezeBroker(t)
	j.await("the silence", func(t api.Topology) bool {
		return strings.Contains(strings.Join(t.Notes, " "), "no answer within")
	})
	for range 3 {
		last := must(sidecar.Status(bounded(t)))(t).TakenAt
		now := must(rig.Await(bounded(t), "the next cycle", func() (api.Status, error) {
			return sidecar.Status(t.Context())
		},
			func(s api.Status) bool { return s.TakenAt != last }))(t).Topologies[j.name]
		if _, known := now.Backlog.Get(); known || rig.Reason(now) != "no_data" ||
			!strings.Contains(now.FaultyReading, "Kafka cannot be read") {
			t.Fatalf("%+v %+v", now, now.Decision)
		}
	}
	thaw()
	j.await("the backlog again", func(t api.Topology) bool { return t.Backlog.Or(-1) >= 0 })
}

// freezeBroker stops the broker's process, which keeps its connections open, until thaw.
func freezeBroker(t *testing.T) (thaw func()) {
	for _, l := range must(shared.Cluster.Listeners())(t) {
		if l.Address.String() == shared.Cluster.Kafka {
			thaw = func() { check(t, syscall.Kill(l.PID, syscall.SIGCONT)) }
			t.Cleanup(thaw)
			check(t, syscall.Kill(l.PID, syscall.SIGSTOP))
			return thaw
		}
	}
	t.Fatal("the broker is not listening")
	return nil
}

func TestASecuredBrokerGetsCredentialsOnlyIfItIsConfigured(t *testing.T) {
	produceAll(t, "--topic", "secret", "--rate", "0", "--for", "1ms")
	must(kafkaAdmin(t).AlterUserScramCredentials(bounded(t), []rdkafka.UserScramCredentialUpsertion{
		{
			User:                "weir",
			Password:            []byte(kafkaPassword),
			ScramCredentialInfo: rdkafka.ScramCredentialInfo{Mechanism: rdkafka.ScramMechanismSHA512, Iterations: 4096},
		},
	}, nil))(t)
	secured := []string{shared.Cluster.SecuredKafka}
	spout := engine.Subscription{Brokers: secured, Protocol: "SASL_SSL", Topics: []string{"secret"}, Group: "g"}
	newGauged(t, spout).awaitNote("has credentials only for the brokers in kafka.clusters")

	cert, password := filepath.Join(kafkaKeys, "cert.pem"), filepath.Join(t.TempDir(), "password")
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-512"} {
		check(t, os.WriteFile(password, []byte("wrong"), 0o600))
		g := newGauged(t, spout, kafka.Cluster{
			Brokers: secured, TLS: &credentials.TLS{CA: cert, Cert: cert, Key: filepath.Join(kafkaKeys, "key.pem")},
			SASL: &credentials.SASL{Mechanism: mechanism, Username: "weir", PasswordFile: password},
		})
		g.awaitNote("Authentication failed")
		check(t, os.WriteFile(password, []byte(kafkaPassword+"\r\n"), 0o600))
		g.awaitBacklog(0)
	}
	newGauged(t, spout, kafka.Cluster{Brokers: secured, TLS: &credentials.TLS{}}).awaitNote("certificate")
}
