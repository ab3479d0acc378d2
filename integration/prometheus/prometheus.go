// Package prometheus reads a topology's past load through Prometheus's query API.
package prometheus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/api"
	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/weir-sidecar/weir/integration/credentials"
	"github.com/weir-sidecar/weir/integration/internal/secure"
	"github.com/weir-sidecar/weir/internal/endpoint"
	"github.com/weir-sidecar/weir/internal/text"
	"github.com/weir-sidecar/weir/plugins/engine"
)

const (
	defaultTimeout = 30 * time.Second
	// maxReply is some fifty times what one series takes.
	maxReply = 16 << 20
)

// Read is an [engine.RangeReader]. It reads the server's credentials anew for each query.
func Read(ctx context.Context, q engine.RangeQuery) ([]float64, error) {
	series, err := querySeries(ctx, q)
	if err != nil {
		return nil, fmt.Errorf("ask Prometheus at %s: %w", q.Server.URL, err)
	}
	values := slices.Repeat([]float64{math.NaN()}, q.Count)
	for _, sample := range series.Values {
		if i := int(sample.Timestamp.Time().Sub(q.Start) / q.Step); i >= 0 && i < len(values) {
			values[i] = float64(sample.Value)
		}
	}
	return values, nil
}

func querySeries(ctx context.Context, q engine.RangeQuery) (*model.SampleStream, error) {
	httpClient := secure.HTTPClient((*credentials.TLS)(q.Server.TLS), false)
	// This also ends a handshake that is still waiting.
	defer httpClient.CloseIdleConnections()
	client, err := api.NewClient(
		api.Config{Address: q.Server.URL, RoundTripper: transport{httpClient.Transport, q.Server}},
	)
	if err != nil {
		return nil, err
	}
	timeout := cmp.Or(q.Server.Timeout, defaultTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer within %s", timeout))
	defer cancel()
	times := v1.Range{Start: q.Start, End: q.Start.Add(time.Duration(q.Count-1) * q.Step), Step: q.Step}
	result, warnings, _, err := v1.NewAPI(client).QueryRange(ctx, q.Query, times)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), causeOf(err))
	}
	// Warnings other than those about the query's style are of stores that did not answer.
	warnings = slices.DeleteFunc(warnings, func(warning string) bool { return strings.HasPrefix(warning, "PromQL ") })
	switch all, _ := result.(model.Matrix); {
	case len(warnings) > 0:
		return nil, fmt.Errorf("its answer may lack some of the load: %.200s", warnings[0])
	case len(all) == 0:
		return nil, errors.New("the query gives no series; check the names of its metric and labels")
	case len(all) > 1:
		return nil, errors.New("the query gives several series; add them up with sum()")
	default:
		return all[0], nil
	}
}

func causeOf(err error) error {
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return fmt.Errorf("the reply is over the limit of %d MiB; add the series up with sum()", maxReply>>20)
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		// That would repeat the URL, perhaps with the whole query.
		return wrapped.Err
	}
	return fmt.Errorf("%.500s", err.Error())
}

// transport adds the credentials, bounds the reply, and keeps Prometheus's client from following a redirect.
type transport struct {
	next   http.RoundTripper
	server endpoint.Prometheus
}

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	if err := t.authorize(request); err != nil {
		return nil, err
	}
	reply, err := t.next.RoundTrip(request)
	switch {
	case err != nil:
		return nil, err
	case reply.StatusCode/100 == 3:
		err = errors.New("it redirects, which is not followed; give the URL of its API, and credentials for that")
	case reply.StatusCode == http.StatusUnauthorized:
		err = errors.New("it refuses Weir (401); check the username and password, or the token")
	case reply.StatusCode == http.StatusNotFound:
		err = errors.New("it has no query API there (404); the URL must end just before /api/v1")
	default:
		reply.Body = http.MaxBytesReader(nil, reply.Body, maxReply)
		return reply, nil
	}
	_ = reply.Body.Close()
	return nil, err
}

func (t transport) authorize(request *http.Request) error {
	switch {
	case t.server.Username != "":
		password, err := text.ReadPassword(t.server.PasswordFile, t.server.PasswordEnv)
		if err != nil {
			return err
		}
		request.SetBasicAuth(t.server.Username, password)
	case t.server.TokenFile != "":
		token, err := text.ReadToken(t.server.TokenFile)
		if err != nil {
			return fmt.Errorf("token_file: %w", err)
		}
		request.Header.Set("Authorization", "Bearer "+token)
	}
	return nil
}
