//go:build cgo && !dynamic

package kafka

import (
	"net"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/credentials"
	"github.com/weir-sidecar/weir/plugins/engine"
)

func TestTheRealClientSaysWhyThereIsNoAnswer(t *testing.T) {
	for cause, listening := range map[string]bool{"no answer within": true, "Connection refused": false} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		if !listening {
			listener.Close()
		}
		g := New(Options{Timeout: 200 * time.Millisecond})
		defer g.Close()
		s := engine.Subscription{Brokers: []string{listener.Addr().String()}, Topics: []string{"t"}}
		var r reading
		for deadline := time.Now().Add(30 * time.Second); !strings.Contains(r.notes, cause) &&
			time.Now().Before(deadline); {
			r = measure(t.Context(), g, instrumentation.Component{}, s)
		}
		r.want(t, unknown, unknown, cause)
	}
}

func TestKerberosSaysWhichBuildItNeeds(t *testing.T) {
	g := New(Options{
		Clusters: []Cluster{
			{Brokers: []string{"127.0.0.1:1"}, SASL: &credentials.SASL{Mechanism: "GSSAPI", Principal: "weir"}},
		},
	})
	defer g.Close()
	measure(
		t.Context(),
		g,
		instrumentation.Component{},
		engine.Subscription{Brokers: []string{"127.0.0.1:1"}, Topics: []string{"t"}},
	).want(t, unknown, unknown, "LIBRDKAFKA=system")
}
