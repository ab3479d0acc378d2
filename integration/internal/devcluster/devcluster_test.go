package devcluster

import (
	"archive/zip"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}

func TestWhatIsMissingIsNamed(t *testing.T) {
	_, err := weirJars(Options{JarDir: t.TempDir()})
	wantError(t, err, "weir-dev.jar")

	t.Setenv("PATH", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	_, err = stormRelease.fetch(t.Context(), nil)
	wantError(t, err, "mvn is not on the PATH")

	t.Setenv("JAVA_HOME", "")
	_, err = Start(t.Context(), Options{})
	wantError(t, err, "java is not on the PATH")

	t.Setenv("JAVA_HOME", t.TempDir())
	_, err = Start(t.Context(), Options{})
	wantError(t, err, "JAVA_HOME is")
}

func TestAFailedFetchLeavesNoCache(t *testing.T) {
	bin, cache := t.TempDir(), t.TempDir()
	must(t, os.WriteFile(filepath.Join(bin, "mvn"), []byte("#!/bin/sh\necho no such artifact; exit 1\n"), 0o700))
	t.Setenv("PATH", bin)
	t.Setenv("XDG_CACHE_HOME", cache)
	_, err := stormRelease.fetch(t.Context(), t.Output())
	wantError(t, err, "no such artifact")
	if left, _ := os.ReadDir(filepath.Join(cache, "weir")); len(left) > 0 {
		t.Errorf("left %v in the cache", left)
	}
}

func TestSettingsThatWouldUnconfineAreRefused(t *testing.T) {
	err := checkSettings(map[string]any{"storm.thrift.transport": "x", "topology.debug": true})
	wantError(t, err, "storm.thrift.transport cannot be set")
	if !errors.Is(err, ErrInvalid) || strings.Contains(err.Error(), "topology.debug") {
		t.Errorf("got %v", err)
	}
}

func TestAFolderIsClaimedOnlyIfItIsOursAndFree(t *testing.T) {
	foreign := t.TempDir()
	must(t, os.Mkdir(filepath.Join(foreign, "storm"), 0o700))
	_, err := claim(foreign)
	wantError(t, err, "is not empty")

	dir := t.TempDir()
	unlock, err := claim(dir)
	must(t, err)
	_, err = claim(dir)
	wantError(t, err, "another command is starting")
	unlock()
}

func TestStateFilesAreChecked(t *testing.T) {
	dir := t.TempDir()
	if err := Down(dir); !errors.Is(err, ErrNotUp) {
		t.Errorf("with no state: %v", err)
	}
	for text, want := range map[string]string{
		`{"format": 2, "session": []}`: "has format 2",
		`{"format": 1`:                 "does not describe a cluster",
		`{}`:                           "does not describe a cluster",
	} {
		must(t, os.WriteFile(filepath.Join(dir, stateFile), []byte(text), 0o600))
		wantError(t, Down(dir), want)
	}
}

func TestTheFirstFormatOfTheStateOpens(t *testing.T) {
	got, err := loadState("testdata/version1")
	must(t, err)
	want := state{
		Format:       1,
		ID:           "ID",
		Ready:        true,
		Nimbus:       "127.0.0.1:12001",
		ProbeSocket:  "/tmp/weir-probe-1/probe.sock",
		Kafka:        "127.0.0.1:12010",
		SecuredKafka: "127.0.0.1:12012",
		Java:         "/usr/bin/java",
		Temporary:    []string{"/tmp/weir-probe-1"},
		Session:      session{Leader: 4242, Started: 777, Boot: "an-earlier-boot", Mark: "WEIR_DEV_CLUSTER=ID"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestTheProbeSocketFitsWhateverTheFolder(t *testing.T) {
	c := &Cluster{Dir: filepath.Join(t.TempDir(), strings.Repeat("long", 40))}
	must(t, c.placeProbeSocket())
	l, err := net.Listen("unix", c.ProbeSocket)
	must(t, err)
	must(t, l.Close())
	must(t, c.Stop())
	if _, err := os.Stat(filepath.Dir(c.ProbeSocket)); err == nil {
		t.Error("the socket's folder outlived the cluster")
	}
}

func TestOnlyNimbusInstallsTheProbe(t *testing.T) {
	for _, socket := range []string{"", "/run/probe.sock"} {
		c := &Cluster{Dir: t.TempDir(), ProbeSocket: socket}
		must(t, recreate(c.home("conf")))
		opts := Options{Settings: map[string]any{"topology.message.timeout.secs": 77}}
		must(t, c.writeDaemons(newPlan(20000, nil), opts))
		for _, name := range []string{"nimbus", "supervisor-2"} {
			conf, err := os.ReadFile(filepath.Join(c.Dir, name, "storm.yaml"))
			must(t, err)
			installs := strings.Contains(string(conf), "weir.storm.Installer")
			if installs != (name == "nimbus" && socket != "") || !strings.Contains(string(conf), "timeout.secs: 77") {
				t.Errorf("%s with socket %q:\n%s", name, socket, conf)
			}
		}
	}
}

func TestAStockClusterKeepsStormsTimersAndEveryClusterItsShuffle(t *testing.T) {
	for _, stock := range []bool{false, true} {
		c := &Cluster{Dir: t.TempDir()}
		must(t, recreate(c.home("conf")))
		must(t, c.writeDaemons(newPlan(20000, nil), Options{Stock: stock}))
		for _, folder := range []string{"nimbus", "supervisor-1", "storm/conf"} {
			data, err := os.ReadFile(filepath.Join(c.Dir, folder, "storm.yaml"))
			must(t, err)
			conf := string(data)
			hasTimers := strings.Contains(conf, ".secs:") || strings.Contains(conf, "_ms:")
			if hasTimers == stock || strings.Contains(conf, "loadaware") {
				t.Errorf("%s with Stock %t:\n%s", folder, stock, conf)
			}
		}
	}
}

func TestListenersAndTakenPortsAreSeen(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.2:0")
	must(t, err)
	defer l.Close()
	want := Listener{PID: os.Getpid(), Protocol: "tcp", Address: netip.MustParseAddrPort(l.Addr().String())}
	found, err := listenersOf([]process{{pid: os.Getpid()}})
	must(t, err)
	if !slices.Contains(found, want) {
		t.Errorf("found %v, want %v", found, want)
	}
	must(t, confined(found))
	if free, err := blockIsFree(int(want.Address.Port())); free || err != nil {
		t.Errorf("a taken port is free: %v, %v", free, err)
	}
}

func TestAWildcardListenerIsNotConfined(t *testing.T) {
	row := func(state, inode string) string {
		return fmt.Sprintf("0: %032d:1A2C %032d:0000 %s 0:0 0:0 0 0 0 %s 1\n", 0, 0, state, inode)
	}
	found, err := parseSockets("tcp", row("0A", "7")+row("01", "7")+row("0A", "8"), map[string]int{"7": 42})
	must(t, err)
	if len(found) != 1 {
		t.Fatalf("found %v, want only our listening socket", found)
	}
	wantError(t, confined(found), "process 42 of the cluster listens on tcp [::]:6700")
	wantError(t, confined(nil), "cannot confirm")
}

func TestSubmissionsAreChecked(t *testing.T) {
	jar := filepath.Join(t.TempDir(), "app.jar")
	wantError(t, checkJar(jar, "a.Main"), "cannot read")
	file, err := os.Create(jar)
	must(t, err)
	archive := zip.NewWriter(file)
	_, err = archive.Create("a/Main.class")
	must(t, errors.Join(err, archive.Close(), file.Close()))
	must(t, checkJar(jar, "a.Main"))
	must(t, checkJar(jar, fluxClass))
	wantError(t, checkJar(jar, "a.Mian"), `has no class "a.Mian"`)

	got, err := encodeOptions(map[string]any{"a": []int{1, 2}, "b": "x y"})
	must(t, err)
	if want := "a%3D%5B1%2C2%5D,b%3D%22x+y%22"; got != want {
		t.Errorf("encoded %s, want %s", got, want)
	}
}
