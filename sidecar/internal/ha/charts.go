package ha

import (
	"context"
	"errors"
	"net/http"
	"os"
	"time"

	"github.com/weir-sidecar/weir/sidecar/internal/cluster"
	"github.com/weir-sidecar/weir/sidecar/internal/httpserver"
	"github.com/weir-sidecar/weir/sidecar/internal/timeline"
)

const chartsTimeout = 10 * time.Second

// chartSender copies the leader's file of charts to its successor, which reads it once it is elected.
type chartSender struct {
	cluster *Cluster
	failing bool
}

func (s *chartSender) send(ctx context.Context) {
	c := s.cluster
	membership := c.member.Membership()
	if membership.Leader == nil || membership.Leader.ID != c.member.ID || len(membership.Members) < 2 {
		return
	}
	next := membership.Members[1]
	err := s.sendTo(ctx, next)
	if err != nil && !s.failing && !errors.Is(err, context.Canceled) {
		c.options.Process.Log.Warn("the charts do not reach the successor", "sidecar", next.Name, "cause", err)
	}
	s.failing = err != nil
}

func (s *chartSender) sendTo(ctx context.Context, to cluster.MemberInfo) error {
	ctx, cancel := context.WithTimeout(ctx, chartsTimeout)
	defer cancel()
	file, err := os.Open(timeline.Path(s.cluster.options.Config.StateDir))
	if err != nil {
		return err
	}
	defer file.Close()
	answer, err := s.cluster.member.Send(ctx, to, http.MethodPut, chartsPath, file)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	if answer.StatusCode != http.StatusOK {
		return cluster.ReadRefusal(answer, to)
	}
	return nil
}

// receiveCharts keeps a deposed leader from replacing the charts of its successor.
func (c *Cluster) receiveCharts(w http.ResponseWriter, r *http.Request) {
	if c.Leader() != nil {
		httpserver.Reply(w, nil, httpserver.Refusal(http.StatusConflict, "this sidecar leads"))
		return
	}
	contents := http.MaxBytesReader(w, r.Body, timeline.MaxFileBytes)
	httpserver.Reply(w, struct{}{}, timeline.SaveCopy(timeline.Path(c.options.Config.StateDir), contents))
}
