package collector

import (
	"io"
	"testing"

	"github.com/weir-sidecar/weir/instrumentation"
)

func TestOnlyTheWorkerThatWasHeardIsAskedToExit(t *testing.T) {
	path := socketPath(t)
	c, _ := serve(t, path)
	conn, r := connect(t, path, greeting), report(second)
	heard := c.Take(send(t, c, conn, r))[0]
	if c.Exit(heard) == nil {
		t.Error("a probe that does not obey was asked")
	}
	r.MayExit = true
	send(t, c, conn, r)
	others := []Worker{heard, heard, heard, heard}
	others[0].Topology = "words-2"
	others[1].Port = 6701
	others[2].PID = instrumentation.Known(1)
	others[3].Machine = "elsewhere"
	for _, other := range others {
		if c.Exit(other) == nil {
			t.Errorf("%+v was asked", other)
		}
	}
	must(t, c.Exit(heard))
	must(t, conn.CloseWrite())
	if got, err := io.ReadAll(conn); err != nil || string(got) != "\x00\x00\x00\x02\x08\x01" {
		t.Errorf("got %q, %v", got, err)
	}
}
