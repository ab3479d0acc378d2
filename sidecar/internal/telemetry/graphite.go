package telemetry

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"strconv"
	"time"
)

const pushTimeout = 5 * time.Second

// Push sends every metric to Carbon once, in its plaintext protocol.
func (r *Registry) Push(ctx context.Context, address, prefix string) error {
	ctx, cancel := context.WithTimeout(ctx, pushTimeout)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if prefix != "" {
		prefix += "."
	}
	lines, now := bufio.NewWriter(conn), time.Now().Unix()
	r.each(func(name string, s *series) {
		fmt.Fprintf(lines, "%s%s %s %d\n", prefix, name, strconv.FormatFloat(s.value(), 'f', -1, 64), now)
	})
	return lines.Flush()
}
