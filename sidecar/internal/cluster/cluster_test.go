package cluster

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net/http"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

func TestTheClockNeitherJumpsNorGoesBack(t *testing.T) {
	noon := time.Date(2001, 1, 1, 12, 0, 0, 0, time.UTC)
	var c Clock
	want := func(after time.Duration, want time.Time) {
		t.Helper()
		if got := c.At(time.Now().Add(after)); got.Sub(want).Abs() > time.Minute {
			t.Errorf("after %s it is %s, want %s", after, got, want)
		}
	}
	c.setCoordinatorTime(noon)
	want(0, noon)
	// The last leader was an hour ahead of the coordinator.
	c.Follow(noon.Add(time.Hour))
	c.Lead(time.Time{})
	want(0, noon.Add(time.Hour))
	want(50*time.Hour, noon.Add(50*time.Hour+30*time.Minute))
	want(200*time.Hour, noon.Add(200*time.Hour))
	c.Lead(noon.Add(5 * time.Hour))
	want(0, noon.Add(5*time.Hour))
}

func issue(t *testing.T, dir string, at time.Time) *config.PeerTLS {
	files, err := Issue(dir, at)
	if err != nil {
		t.Fatal(err)
	}
	return &files.PeerTLS
}

func TestOnlyHoldersOfTheCertificateAndTheKeyAreHeard(t *testing.T) {
	dir := t.TempDir()
	own, foreign := issue(t, dir, time.Now()), issue(t, t.TempDir(), time.Now())
	server := newLink(own, "key")
	listener, err := server.Listen("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	web := &http.Server{
		ErrorLog: log.New(io.Discard, "", 0),
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !server.HasKey(r) {
				w.WriteHeader(http.StatusMisdirectedRequest)
			}
			_, _ = io.WriteString(w, "{}")
		}),
	}
	go func() { _ = web.Serve(listener) }()
	defer web.Close()
	info := MemberInfo{Address: listener.Addr().String(), Key: "key"}
	call := func(files *config.PeerTLS, to MemberInfo) error {
		link := newLink(files, "")
		defer link.Close()
		return link.Call(t.Context(), to, "/", nil, &struct{}{})
	}

	// A host that has the renewed certificate works with one that has not.
	before := &config.PeerTLS{CA: own.CA, Cert: own.Cert + ".old", Key: own.Key}
	err = errors.Join(
		os.Rename(own.Cert, before.Cert),
		call(issue(t, dir, time.Now().Add(time.Hour)), info),
		call(before, info),
	)
	if err != nil {
		t.Fatal(err)
	}
	anonymous, _ := loadTLS(own)
	anonymous.Certificates = nil
	conn, err := tls.Dial("tcp", info.Address, anonymous)
	if err == nil {
		defer conn.Close()
		_, err = conn.Read(make([]byte, 1))
	}
	for cause, err := range map[string]error{
		"certificate required":      err,
		"unknown authority":         call(foreign, info),
		"tls: unknown certificate":  call(&config.PeerTLS{CA: own.CA, Cert: foreign.Cert, Key: foreign.Key}, info),
		"do both have cluster.tls?": call(nil, info),
		"421":                       call(own, MemberInfo{Address: info.Address}),
		"not on loopback":           call(nil, MemberInfo{Address: "elsewhere.invalid:7071"}),
	} {
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
	if server.CheckCertificate(time.Now()) != nil ||
		server.CheckCertificate(time.Now().Add(sidecarLife-expiryNotice/2)) == nil {
		t.Error("the certificate's end is not told in its last month alone")
	}
}

func TestWhatTheFirstReleaseLeavesWithTheCoordinatorIsRead(t *testing.T) {
	_, shared, err := decodeShared(
		[]byte(`{"pauses":{"all":true,"topologies":["a"],"by_tenants":["b"],"revision":3,"counted":["edit"]}}`),
	)
	want := sharedPauses{
		state.Pauses{All: true, Topologies: []string{"a"}, ByTenants: []string{"b"}},
		3,
		[]string{"edit"},
	}
	if err != nil || !reflect.DeepEqual(shared, want) {
		t.Errorf("got %+v, %v", shared, err)
	}
	var info MemberInfo
	err = json.Unmarshal([]byte(`{"id":"i","name":"n","address":"a:1","version":"v","key":"k"}`), &info)
	if err != nil || info != (MemberInfo{ID: "i", Name: "n", Address: "a:1", Version: "v", Key: "k"}) {
		t.Errorf("got %+v, %v", info, err)
	}
}
