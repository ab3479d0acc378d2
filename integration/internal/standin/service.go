package standin

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
)

// Service is one of the servers.
type Service struct {
	URL string

	server   *httptest.Server
	mu       sync.Mutex
	fault    Fault
	requests []string
}

// Fault answers a request in place of the service, which it may also ask.
type Fault func(w http.ResponseWriter, r *http.Request, service http.Handler)

// Faults are the ways in which any request can fail, by a part of the cause that should be told.
func Faults() map[string]Fault {
	answer := func(status int, body string) Fault {
		return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		}
	}
	return map[string]Fault{
		`502 with an HTML page, "Bad Gateway"`: answer(http.StatusBadGateway,
			"<html><head><title>Bad Gateway</title></head></html>"),
		"an HTML page in place of": answer(http.StatusOK, "<!DOCTYPE html><p>Please log in"),
		`500 with "out of order"`:  answer(http.StatusInternalServerError, `{"message":"out of order"}`),
		"an empty body":            answer(http.StatusOK, ""),
		"its JSON does not end":    answer(http.StatusOK, `{"local":{"oper`),
		"cut short: unexpected EOF": func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.Header().Set("Content-Length", "1000")
			_, _ = io.WriteString(w, `{"local":`)
		},
		"over the limit of 16 MiB": func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			for block, err := bytes.Repeat([]byte(" "), 1<<20), error(nil); err == nil; {
				_, err = w.Write(block)
			}
		},
		"which is not followed": func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		},
		"no answer within": Hang,
	}
}

// Hang never answers.
func Hang(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() }

// LoseReply carries a request out, and then never answers.
func LoseReply(w http.ResponseWriter, r *http.Request, service http.Handler) {
	service.ServeHTTP(httptest.NewRecorder(), r)
	Hang(w, r, service)
}

// OnlyIf narrows a fault to some requests.
func OnlyIf(chosen func(*http.Request) bool, fault Fault) Fault {
	return func(w http.ResponseWriter, r *http.Request, service http.Handler) {
		if chosen(r) {
			fault(w, r, service)
		} else {
			service.ServeHTTP(w, r)
		}
	}
}

func serve(routes http.Handler) *Service {
	s := &Service{}
	s.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = r.ParseForm()
		s.mu.Lock()
		fault := s.fault
		s.requests = append(s.requests, strings.TrimSpace(r.URL.RequestURI()+" "+r.PostForm.Encode()))
		s.mu.Unlock()
		if fault != nil {
			fault(w, r, routes)
		} else {
			routes.ServeHTTP(w, r)
		}
	}))
	s.URL = s.server.URL
	return s
}

func (s *Service) close() {
	s.server.CloseClientConnections()
	s.server.Close()
}

// Break has all requests meet a fault, until that is nil.
func (s *Service) Break(fault Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fault = fault
}

// Requests returns the address and form of each since the last call.
func (s *Service) Requests() (list []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	list, s.requests = s.requests, nil
	return list
}

type object = map[string]any

func reply(w http.ResponseWriter, status int, document any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(document)
}
