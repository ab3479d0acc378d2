// Package service speaks to Heron's Tracker, API server and scheduler.
package service

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/weir-sidecar/weir/integration/credentials"
	"github.com/weir-sidecar/weir/integration/internal/secure"
)

// MaxReply has room for the plans of some ten thousand instances.
const MaxReply = 16 << 20

// ErrUnanswered marks a request that was sent, and may have had its effect although it failed.
var ErrUnanswered = errors.New("it may have been carried out")

type unanswered struct{ error }

func (u unanswered) Unwrap() []error { return []error{u.error, ErrUnanswered} }

// client is one service at one address.
type client struct {
	name, base string
	http       *http.Client
}

func newClient(name, base string, trust *credentials.TLS, keepAlive bool) client {
	return client{name, strings.TrimRight(base, "/"), secure.HTTPClient(trust, keepAlive)}
}

// request is a GET unless it has a media type.
type request struct {
	path, query, mediaType string
	body                   []byte
	timeout                time.Duration
}

func (c client) do(ctx context.Context, r request) ([]byte, error) {
	var sent atomic.Bool
	ctx, cancel := context.WithTimeoutCause(ctx, r.timeout, fmt.Errorf("no answer within %s", r.timeout))
	defer cancel()
	body, status, err := c.exchange(
		httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaders: func() { sent.Store(true) }}),
		r,
	)
	if err == nil {
		return body, nil
	} else if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	err = c.wrapError(r.path, err)
	if sent.Load() && status/100 != 4 {
		return nil, unanswered{err}
	}
	return nil, err
}

func (c client) wrapError(path string, cause error) error {
	return fmt.Errorf("%s at %s, on %.200s: %w", c.name, c.base, path, cause)
}

func (c client) exchange(ctx context.Context, r request) (body []byte, status int, _ error) {
	address, method := c.base+r.path, http.MethodGet
	if r.query != "" {
		address += "?" + r.query
	}
	if r.mediaType != "" {
		method = http.MethodPost
	}
	ask, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(r.body))
	if err != nil {
		return nil, 0, err
	} else if r.mediaType != "" {
		ask.Header.Set("Content-Type", r.mediaType)
	}
	reply, err := c.http.Do(ask)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		// That would repeat the whole query.
		return nil, 0, wrapped.Err
	} else if err != nil {
		return nil, 0, err
	}
	defer reply.Body.Close()
	if reply.ContentLength <= MaxReply {
		body, err = io.ReadAll(io.LimitReader(reply.Body, MaxReply+1))
	}
	switch {
	case max(reply.ContentLength, int64(len(body))) > MaxReply:
		err = fmt.Errorf("the reply is over the limit of %d MiB", MaxReply>>20)
	case err != nil:
		err = fmt.Errorf("the reply was cut short: %w", err)
	case reply.StatusCode/100 == 3:
		err = fmt.Errorf("it redirects to %.200q, which is not followed", reply.Header.Get("Location"))
	case reply.StatusCode != http.StatusOK:
		err = fmt.Errorf("it answered %d with %s", reply.StatusCode, summarize(body))
	}
	return body, reply.StatusCode, err
}

var pageTitle = regexp.MustCompile(`(?is)<title>(.*?)</title>`)

// summarize says in a few words what a body holds.
func summarize(body []byte) string {
	body = bytes.TrimSpace(body)
	var text string
	var object struct{ Message string }
	switch {
	case len(body) == 0:
		return "an empty body"
	case body[0] == '<':
		if title := pageTitle.FindSubmatch(body[:min(len(body), 4096)]); title != nil {
			return fmt.Sprintf("an HTML page, %.100q", bytes.TrimSpace(title[1]))
		}
		return "an HTML page"
	case json.Unmarshal(body, &text) == nil:
	case json.Unmarshal(body, &object) == nil && object.Message != "":
		text = object.Message
	default:
		text = string(body[:min(len(body), 1000)])
	}
	return fmt.Sprintf("%.300q", text)
}

// decode reads a JSON object.
func decode(body []byte, into any) error {
	body = bytes.TrimSpace(body)
	if !bytes.HasPrefix(body, []byte("{")) {
		return fmt.Errorf("it answered with %s in place of a JSON object", summarize(body))
	}
	err := json.Unmarshal(body, into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok && syntax.Offset == int64(len(body)) {
		return errors.New("the reply was cut short: its JSON does not end")
	} else if err != nil {
		return fmt.Errorf("the reply is not understood: %.200w", err)
	}
	return nil
}
