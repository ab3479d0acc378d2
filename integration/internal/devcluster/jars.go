package devcluster

import (
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed" // for the pom
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

var (
	//go:embed assets/storm-pom.xml
	stormPom []byte
	//go:embed assets/kafka-pom.xml
	kafkaPom []byte

	stormRelease = release{"Storm", "2.8.3", stormPom, []string{"lib", "lib-worker", "lib-flux"}}
	kafkaRelease = release{"Kafka", "4.1.1", kafkaPom, []string{"lib"}}
)

// release is a program whose jars Maven fetches. libs are the folders that its pom fills.
type release struct {
	name, version string
	pom           []byte
	libs          []string
}

func stormAt(version string) release {
	r := stormRelease
	r.version = cmp.Or(version, r.version)
	return r
}

// Fetch fills the cache with a version of Storm, or with none given the usual one, so that a start needs no network.
func Fetch(ctx context.Context, version string, progress io.Writer) error {
	_, err := stormAt(version).fetch(ctx, progress)
	return err
}

// findTools checks for the programs that Storm runs, and returns the java that supervisors will
// pick for their workers.
func findTools(home string) (string, error) {
	java := "java"
	hint := "java is not on the PATH: install a JDK, version 17 or later"
	if home != "" {
		java = filepath.Join(home, "bin", "java")
		hint = fmt.Sprintf("JAVA_HOME is %s, which has no bin/java: point it at a JDK, version 17 or later", home)
	}
	java, err := exec.LookPath(java)
	if err != nil {
		return "", errors.New(hint)
	}
	if _, err := exec.LookPath("kill"); err != nil {
		return "", errors.New("kill is not on the PATH, and Storm stops workers with it: install procps")
	}
	return filepath.Abs(java)
}

const probeJar = "weir-storm.jar"

// weirJars returns the jars that go in extlib.
func weirJars(opts Options) ([]string, error) {
	dir := opts.JarDir
	if dir == "" {
		exe, err := os.Executable()
		if err != nil {
			return nil, fmt.Errorf("find Weir's jars: %w", err)
		}
		dir = filepath.Join(filepath.Dir(exe), "..", "lib", "weir")
	}
	var jars []string
	if opts.Site == nil {
		jars = append(jars, filepath.Join(dir, "weir-dev.jar"))
	}
	if !opts.NoProbe {
		jars = append(jars, filepath.Join(dir, probeJar))
	}
	for _, jar := range jars {
		if _, err := os.Stat(jar); err != nil {
			return nil, fmt.Errorf("cannot find Weir's jars (\"make build\" makes them): %w", err)
		}
	}
	return jars, nil
}

// fetch returns the cached folder of its jars, filling it with Maven the first time.
func (r release) fetch(ctx context.Context, progress io.Writer) (string, error) {
	sum := sha256.Sum256(r.pom)
	dir, err := cachePath(fmt.Sprintf("%s-%s-%x", strings.ToLower(r.name), r.version, sum[:4]))
	if err != nil {
		return "", err
	}
	if r.complete(dir) {
		return dir, nil
	}
	mvn, err := exec.LookPath("mvn")
	if err != nil {
		return "", fmt.Errorf("mvn is not on the PATH: install Maven, which fetches %s's jars", r.name)
	}
	fmt.Fprintf(progress, "Fetching %s %s with Maven into %s (once)\n", r.name, r.version, dir)

	// The folder gets its name only when it is full, so an interrupted fetch is never used.
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return "", err
	}
	staging, err := os.MkdirTemp(filepath.Dir(dir), "fetching-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(staging)
	if err := os.WriteFile(filepath.Join(staging, "pom.xml"), r.pom, 0o600); err != nil {
		return "", err
	}
	var out strings.Builder
	cmd := exec.CommandContext(ctx, mvn, "--batch-mode",
		"--quiet", "-Djansi.mode=strip", "-D"+strings.ToLower(r.name)+".version="+r.version, "validate")
	cmd.Dir, cmd.Stdout, cmd.Stderr = staging, &out, &out
	if err := runTied(cmd); ctx.Err() != nil {
		return "", fmt.Errorf("fetch %s: %w", r.name, context.Cause(ctx))
	} else if err != nil {
		return "", fmt.Errorf("fetch %s %s with Maven: %w\n%s", r.name, r.version, err, excerpt(out.String()))
	}
	if !r.complete(staging) {
		return "", fmt.Errorf("fetch %s %s: Maven succeeded but copied no jars", r.name, r.version)
	}
	// A concurrent fetch may have won, which is as good.
	if err := os.Rename(staging, dir); err != nil && !r.complete(dir) {
		return "", fmt.Errorf("%s is damaged, so remove it: %w", dir, err)
	}
	return dir, nil
}

func (r release) complete(dir string) bool {
	for _, lib := range r.libs {
		if jars, err := os.ReadDir(filepath.Join(dir, lib)); err != nil || len(jars) == 0 {
			return false
		}
	}
	return true
}
