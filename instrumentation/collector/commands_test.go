package collector

import (
	"io"
	"testing"
)

func TestOnlyTheWorkerThatWasHeardIsAskedToExit(t *testing.T) {
	path := socketPath(t)
	c, _ := serve(t, path)
	conn, r := connect(t, path, greeting), report(second)
	r.Pid = new(int64(7))
	send(t, c, conn, r)
	if c.Exit("words-1", 6700, 7) == nil {
		t.Error("a probe that does not obey was asked")
	}
	r.MayExit = true
	send(t, c, conn, r)
	if c.Exit("words-2", 6700, 7) == nil || c.Exit("words-1", 6701, 7) == nil || c.Exit("words-1", 6700, 8) == nil {
		t.Error("another worker was asked")
	}
	must(t, c.Exit("words-1", 6700, 7))
	must(t, conn.CloseWrite())
	if got, err := io.ReadAll(conn); err != nil || string(got) != "\x00\x00\x00\x02\x08\x01" {
		t.Errorf("got %q, %v", got, err)
	}
}
