package devcluster

import (
	"archive/zip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	fluxClass      = "org.apache.storm.flux.Flux"
	removalTimeout = 2 * time.Minute
)

// Submission is what "storm jar" would be given.
type Submission struct {
	// Jar holds the topology's classes. It need not bundle Flux.
	Jar string
	// Dependencies are the paths of jars that go into the blob store, as with "storm jar --jars".
	Dependencies []string
	// Class is the main class, which gets Args.
	Class string
	Args  []string
	// Settings override the topology's own. Values are anything that encodes as JSON.
	Settings map[string]any
	// Output receives what the class prints. Without it, a failure's error quotes the output.
	Output io.Writer
}

// Submit runs a topology's main class against the cluster. It returns when that class does, which
// is some seconds before the workers are up.
func (c *Cluster) Submit(ctx context.Context, s Submission) error {
	jar, err := filepath.Abs(s.Jar)
	if err != nil {
		return err
	}
	if err := checkJar(jar, s.Class); err != nil {
		return err
	}
	options, err := encodeOptions(s.Settings)
	if err != nil {
		return err
	}
	// Storm's client would retry a dead Nimbus for a long time.
	if _, err := clusterInfo(ctx, c.Nimbus); err != nil && c.site == nil {
		return fmt.Errorf("submit %s: %w", s.Class, err)
	}
	cmd := exec.CommandContext(ctx, c.state.Java, slices.Concat(
		c.javaArgs(c.home(), jar, c.home("lib-flux", "*")),
		[]string{
			"-Dweir.dev.log.level=warn",
			"-Dstorm.conf.file=" + c.home("conf", "storm.yaml"),
			"-Dstorm.jar=" + jar,
			"-Dstorm.dependency.jars=" + strings.Join(s.Dependencies, ","),
			"-Dstorm.options=" + options,
			s.Class,
		},
		s.Args)...)
	var captured strings.Builder
	if s.Output == nil {
		s.Output = &captured
	}
	cmd.Env = environment()
	cmd.Stdout = s.Output
	cmd.Stderr = s.Output
	switch err := runTied(cmd); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("submit %s: %w", s.Class, context.Cause(ctx))
	case captured.Len() > 0:
		return fmt.Errorf("%s failed: %w\n%s", s.Class, err, excerpt(captured.String()))
	default:
		return fmt.Errorf("%s failed: %w", s.Class, err)
	}
}

func checkJar(jar, class string) error {
	if strings.Contains(jar, ":") {
		return invalidf("the path %s contains ':', which Java reads as a separator", jar)
	}
	archive, err := zip.OpenReader(jar)
	if err != nil {
		return invalidf("cannot read %s as a jar: %w", jar, err)
	}
	defer archive.Close()
	entry := strings.ReplaceAll(class, ".", "/") + ".class"
	if class != fluxClass && !slices.ContainsFunc(archive.File, func(f *zip.File) bool { return f.Name == entry }) {
		return invalidf("%s has no class %q", jar, class)
	}
	return nil
}

// encodeOptions renders settings for the storm.options property: URL-encoded KEY=JSON pairs.
func encodeOptions(settings map[string]any) (string, error) {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if key == "" || strings.Contains(key, "=") {
			return "", invalidf("%q is not the name of a setting", key)
		}
		value, err := json.Marshal(settings[key])
		if err != nil {
			return "", invalidf("setting %s: %w", key, err)
		}
		pairs = append(pairs, url.QueryEscape(key+"="+string(value)))
	}
	return strings.Join(pairs, ","), nil
}

// Kill removes a topology without draining it, and returns once its workers are gone.
func (c *Cluster) Kill(ctx context.Context, name string) error {
	if err := c.kill(ctx, name); err != nil {
		return fmt.Errorf("kill topology %s: %w", name, err)
	}
	return nil
}

func (c *Cluster) kill(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, removalTimeout, fmt.Errorf("still there after %s", removalTimeout))
	defer cancel()
	info, err := clusterInfo(ctx, c.Nimbus)
	if err != nil {
		return err
	}
	id, ok := info.topologyIDs[name]
	if !ok {
		return invalidf("it is not running")
	}
	if err := killTopology(ctx, c.Nimbus, name); err != nil {
		return err
	}
	return poll(ctx, func() (bool, error) {
		// Nimbus may fail to describe a topology that it is in the middle of removing.
		info, err := clusterInfo(ctx, c.Nimbus)
		forgotten := err == nil && info.topologyIDs[name] != id
		members, err := c.state.Session.members()
		return forgotten && !slices.ContainsFunc(members, func(p process) bool {
			return slices.Contains(p.list("cmdline"), "-Dstorm.id="+id)
		}), err
	})
}
