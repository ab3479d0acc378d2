package ha

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/sourcegraph/conc/iter"

	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/cluster"
	"github.com/weir-sidecar/weir/sidecar/internal/httpserver"
)

// The routes between sidecars. The leader's routes of the API are under apiPrefix.
const (
	readingsPath  = "/peer/v1/readings"
	heartbeatPath = "/peer/v1/report"
	pausePath     = "/peer/v1/pause"
	reloadPath    = "/peer/v1/reload"
	chartsPath    = "/peer/v1/charts"
	apiPrefix     = "/peer/v1/api"
)

const (
	// MaxRequestBytes bounds a request of the API.
	MaxRequestBytes = 1 << 20
	// statusTimeout leaves time to say that the leader does not answer, before the client gives up.
	statusTimeout = 3 * time.Second
)

func peerHandler(c *Cluster, leaderAPI http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+readingsPath, c.readings.receive)
	mux.HandleFunc("PUT "+chartsPath, c.receiveCharts)
	mux.Handle("POST "+heartbeatPath, peerRoute(c.receiveHeartbeat))
	mux.Handle("POST "+pausePath, peerRoute(c.receivePause))
	mux.Handle("POST "+reloadPath, peerRoute(func(ctx context.Context, _ api.Reload) (api.Reloaded, error) {
		notes, err := c.Reload(ctx)
		return api.Reloaded{Notes: notes}, err
	}))
	mux.Handle(apiPrefix+"/", http.StripPrefix(apiPrefix, leaderAPI))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !c.member.HasKey(r) {
			refusal := httpserver.Refusal(http.StatusMisdirectedRequest, "another sidecar has this address")
			httpserver.Reply(w, nil, refusal)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

// peerRoute returns the handler at the other end of [cluster.Link.Call].
func peerRoute[Request, Answer any](run func(context.Context, Request) (Answer, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request Request
		body := http.MaxBytesReader(w, r.Body, cluster.MaxMessageBytes)
		if err := json.NewDecoder(body).Decode(&request); err != nil {
			httpserver.Reply(w, nil, httpserver.BadRequest("the request is not understood: %.200v", err))
			return
		}
		answer, err := run(r.Context(), request)
		httpserver.Reply(w, answer, err)
	}
}

// Forward implements Role. It reads the whole answer first, so that a leader that freezes halfway
// gives an error and not half a document. No header is passed on, so the caller's token stays here.
func (c *Cluster) Forward(w http.ResponseWriter, r *http.Request) error {
	membership := c.member.Membership()
	if membership.Leader == nil || membership.Leader.ID == c.member.ID {
		return cmp.Or(c.FollowerError(), ErrNoLeader)
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(membership.LeaderContext, cancel)()
	if r.URL.Path == api.StatusPath {
		ctx, cancel = context.WithTimeout(ctx, statusTimeout)
		defer cancel()
	}
	// One byte more than is allowed lets the leader refuse it.
	body, _ := io.ReadAll(io.LimitReader(r.Body, MaxRequestBytes+1))
	path := apiPrefix + r.URL.RequestURI()
	answer, err := c.member.Send(ctx, *membership.Leader, r.Method, path, bytes.NewReader(body))
	if err == nil {
		defer answer.Body.Close()
		body, err = io.ReadAll(answer.Body)
	}
	switch {
	case err != nil && r.Method == http.MethodPost:
		return fmt.Errorf("the leader did not answer, and may or may not have done it: %w", err)
	case err != nil:
		return fmt.Errorf("the leader is not heard: %w", err)
	case answer.StatusCode == http.StatusMisdirectedRequest,
		answer.StatusCode != http.StatusOK && r.URL.Path == api.StatusPath:
		return ErrNoLeader
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(answer.StatusCode)
	_, _ = w.Write(body)
	return nil
}

type peerAnswer[Answer any] struct {
	from   cluster.MemberInfo
	answer Answer
	err    error
}

// callPeers calls all members but this one at once, and waits for each.
func callPeers[Answer any](
	ctx context.Context, member *cluster.Member, members []cluster.MemberInfo, path string, request any,
) []peerAnswer[Answer] {
	isSelf := func(info cluster.MemberInfo) bool { return info.ID == member.ID }
	others := slices.DeleteFunc(slices.Clone(members), isSelf)
	allAtOnce := iter.Mapper[cluster.MemberInfo, peerAnswer[Answer]]{MaxGoroutines: len(others)}
	return allAtOnce.Map(others, func(to *cluster.MemberInfo) peerAnswer[Answer] {
		a := peerAnswer[Answer]{from: *to}
		a.err = member.Call(ctx, *to, path, request, &a.answer)
		return a
	})
}
