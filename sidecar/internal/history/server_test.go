package history_test

import (
	"bufio"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/weir-sidecar/weir/internal/endpoint"
	"github.com/weir-sidecar/weir/sidecar/config"
)

const password = "sesame"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, content string) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// startPrometheus runs a real one with TLS and a password. It holds samples, given as OpenMetrics, and scrapes nothing.
func startPrometheus(t *testing.T, samples string) config.Prometheus {
	for _, program := range []string{"prometheus", "promtool"} {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") == "" {
			t.Skip(err)
		}
	}
	data := t.TempDir()
	backfill := exec.CommandContext(t.Context(), "promtool", "tsdb", "create-blocks-from",
		"--max-block-duration=720h", "openmetrics", write(t, samples+"# EOF\n"), data)
	if output, err := backfill.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}

	cert, key := loopbackCertificate(t)
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	check(t, err)
	const web = "tls_server_config: {cert_file: %q, key_file: %q}\nbasic_auth_users: {weir: %q}"
	server := exec.CommandContext(t.Context(), "prometheus", "--config.file="+write(t, ""), "--storage.tsdb.path="+data,
		"--web.listen-address=127.0.0.1:0", "--web.config.file="+write(t, fmt.Sprintf(web, cert, key, hash)))
	server.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	log, err := server.StderrPipe()
	check(t, err)
	check(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	return config.Prometheus{
		URL: "https://" + awaitReady(
			t,
			log,
		),
		TLS:          &endpoint.TLS{CA: cert},
		Username:     "weir",
		PasswordFile: write(t, password),
	}
}

// awaitReady returns the address in the server's log.
func awaitReady(t *testing.T, log io.Reader) string {
	listening := regexp.MustCompile(`"Listening on".* address=(\S+)`)
	var seen strings.Builder
	for lines := bufio.NewScanner(log); lines.Scan(); {
		fmt.Fprintln(&seen, lines.Text())
		if m := listening.FindStringSubmatch(seen.String()); m != nil && strings.Contains(seen.String(), "is ready") {
			return m[1]
		}
	}
	t.Fatalf("Prometheus did not start:\n%s", &seen)
	return ""
}

func loopbackCertificate(t *testing.T) (certPath, keyPath string) {
	server := httptest.NewTLSServer(nil)
	server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	check(t, err)
	return write(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))),
		write(t, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
}

// counter returns a sample for each of the 240 minutes up to end, but none where the rate is negative.
func counter(topology string, end time.Time, rateAt func(minute int) float64) string {
	var samples strings.Builder
	total := 1e9
	for minute := range 241 {
		if rate := rateAt(minute); rate >= 0 {
			total += 60 * rate
			at := end.Add(time.Duration(minute-240) * time.Minute)
			fmt.Fprintf(&samples, "messages_total{topology=%q} %f %d\n", topology, total, at.Unix())
		}
	}
	return samples.String()
}
