// Package setup puts Weir's jar and settings into an installation of Storm, and takes them out again.
package setup

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/weir-sidecar/weir/internal/text"
)

const maxSettingsBytes = 3 << 20 // SnakeYAML's own limit

// Home is one host's installation of Storm.
type Home struct {
	// Jar is where Weir's belongs, and Settings is storm.yaml.
	Jar, Settings string
	// UntestedVersion is Storm's version, if Weir has not been run on that.
	UntestedVersion string
}

var (
	tooOld = regexp.MustCompile(`^storm-core-([01]\..*)\.jar$`)
	client = regexp.MustCompile(`^storm-client-(\d.*)\.jar$`)
	tested = regexp.MustCompile(`^2\.[4-8]\.`)
)

// Open checks that a folder holds Storm. Without settings, they are in its conf.
func Open(folder, settings string) (Home, error) {
	h := Home{
		Jar:      filepath.Join(folder, "extlib", JarName),
		Settings: cmp.Or(settings, filepath.Join(folder, "conf", "storm.yaml")),
	}
	files, err := os.ReadDir(folder)
	if err != nil {
		return h, err
	}
	holdsJars := func(f fs.DirEntry) bool { return slices.Contains([]string{"extlib", "lib-worker"}, f.Name()) }
	if !slices.ContainsFunc(files, holdsJars) {
		if _, err := os.Stat(filepath.Join(folder, "conf", "storm.yaml")); err != nil {
			return h, fmt.Errorf("%s is not a Storm home: it has no extlib, lib-worker or conf/storm.yaml", folder)
		}
	}
	jars, _ := os.ReadDir(filepath.Join(folder, "lib"))
	for _, jar := range jars {
		if version := tooOld.FindStringSubmatch(jar.Name()); version != nil {
			return h, fmt.Errorf("%s holds Storm %s, and Weir needs Storm 2", folder, version[1])
		} else if version := client.FindStringSubmatch(jar.Name()); version != nil && !tested.MatchString(version[1]) {
			h.UntestedVersion = version[1]
		}
	}
	return h, nil
}

// InstallOptions is what to install.
type InstallOptions struct {
	// Jar is the path of Weir's own copy.
	Jar string
	// JarOnly leaves storm.yaml alone.
	JarOnly, Scheduler bool
}

// PlanInstall changes nothing yet.
func (h Home) PlanInstall(options InstallOptions) (p Plan, err error) {
	p = Plan{home: h, Jar: JarUnchanged}
	p.jar, err = readJar(options.Jar)
	if err != nil {
		return p, err
	} else if err := checkNoOtherCopy(filepath.Dir(h.Jar)); err != nil {
		return p, err
	}
	switch present, err := os.ReadFile(h.Jar); {
	case errors.Is(err, fs.ErrNotExist):
		p.Jar = JarAdded
	case err != nil:
		return p, err
	case !bytes.Equal(present, p.jar):
		p.Jar = JarReplaced
	}
	if options.JarOnly {
		return p, nil
	} else if options.Scheduler {
		return p.editing(validator.byHand(), validator.install, scheduler.install)
	}
	return p.editing(validator.byHand(), validator.install)
}

// PlanUndo changes nothing yet, and keeps the jar. Only the caller can know that the cluster no longer needs it.
func (h Home) PlanUndo(jarOnly bool) (Plan, error) {
	p := Plan{home: h, Jar: JarKept}
	if _, err := os.Lstat(h.Jar); errors.Is(err, fs.ErrNotExist) {
		p.Jar = JarAbsent
	}
	edited, err := p.editing(undoByHand+", and then use --jar-only", scheduler.remove, validator.remove)
	if !jarOnly {
		return edited, err
	} else if h.mentionsWeir() && (err != nil || edited.ChangesSettings()) {
		return p, fmt.Errorf(
			"%s still names Weir's classes, and Nimbus would not start without the jar; take them out, "+
				"or leave out --jar-only",
			h.Settings,
		)
	}
	return p, nil
}

// mentionsWeir goes by the bytes, as the file may be one that cannot be edited.
func (h Home) mentionsWeir() bool {
	data, _ := text.ReadFile(h.Settings, maxSettingsBytes)
	return bytes.Contains(data, []byte(validator.class)) || bytes.Contains(data, []byte(scheduler.class))
}

func (p Plan) editing(byHand string, edits ...func(document) (document, error)) (Plan, error) {
	data, err := text.ReadFile(p.home.Settings, maxSettingsBytes)
	if err != nil {
		return p, fmt.Errorf("%s: %w; name Nimbus's storm.yaml with --conf", p.home.Settings, err)
	} else if len(data) > maxSettingsBytes {
		return p, fmt.Errorf("%s: it is larger than the %d MiB that Storm reads", p.home.Settings, maxSettingsBytes>>20)
	}
	d, err := parse(string(data))
	for _, edit := range edits {
		if err == nil {
			d, err = edit(d)
		}
	}
	if errors.Is(err, errBraces) {
		return p, fmt.Errorf("%s: %w; %s", p.home.Settings, err, byHand)
	} else if err != nil {
		return p, fmt.Errorf("%s: %w", p.home.Settings, err)
	}
	p.before, p.after = string(data), d.String()
	return p, nil
}
