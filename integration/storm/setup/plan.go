package setup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/weir-sidecar/weir/internal/text"
)

// JarChange is what a plan does with the jar.
type JarChange string

// The first three are of an installation, and the rest of an undo.
const (
	JarAdded     JarChange = "added"
	JarReplaced  JarChange = "replaced"
	JarUnchanged JarChange = "unchanged"
	JarKept      JarChange = "kept"
	JarRemoved   JarChange = "removed"
	JarAbsent    JarChange = "absent"
)

// Plan is a change of a home that can be shown before it is made.
type Plan struct {
	Jar JarChange

	home          Home
	jar           []byte
	before, after string
}

// ChangesSettings reports whether storm.yaml is to be written.
func (p Plan) ChangesSettings() bool { return p.before != p.after }

// IsEmpty reports whether all is as it should be.
func (p Plan) IsEmpty() bool { return !p.ChangesSettings() && !p.writesJar() && p.Jar != JarRemoved }

func (p Plan) writesJar() bool { return p.Jar == JarAdded || p.Jar == JarReplaced }

// Diff shows the lines of storm.yaml that change. It ends up in logs, and any other line may hold a secret.
func (p Plan) Diff() string {
	if !p.ChangesSettings() {
		return ""
	}
	plain := func(source string) []byte {
		source = text.Decode([]byte(source))
		if source != "" && !strings.HasSuffix(source, "\n") {
			source += "\n"
		}
		return []byte(source)
	}
	lines := slices.Collect(
		strings.Lines(string(diff.Diff(p.home.Settings, plain(p.before), p.home.Settings, plain(p.after)))),
	)
	return strings.Join(
		slices.DeleteFunc(lines, func(line string) bool { return line[0] != '+' && line[0] != '-' }),
		"",
	)
}

// Apply makes both files ready before it replaces either, and never leaves settings that name a jar which is not there.
func (p Plan) Apply() error {
	var drafts []draft
	if p.ChangesSettings() {
		d, err := p.prepareSettings()
		if err != nil {
			return err
		}
		defer d.discard()
		drafts = append(drafts, d)
	}
	if p.writesJar() {
		d, err := p.prepareJar()
		if err != nil {
			return err
		}
		defer d.discard()
		drafts = append([]draft{d}, drafts...)
	}
	for _, d := range drafts {
		if err := d.replace(); err != nil {
			return err
		}
	}
	if p.Jar == JarRemoved {
		return os.Remove(p.home.Jar)
	}
	return nil
}

func (p Plan) prepareSettings() (draft, error) {
	// Write to the target of a symbolic link, and keep the link.
	path, err := filepath.EvalSymlinks(p.home.Settings)
	if err != nil {
		return draft{}, err
	}
	if now, err := os.ReadFile(path); err != nil {
		return draft{}, err
	} else if string(now) != p.before {
		return draft{}, fmt.Errorf("%s has changed since it was read; run this again", p.home.Settings)
	}
	return newDraft(path, []byte(p.after))
}

// prepareJar never writes into the old jar, which running JVMs have open.
func (p Plan) prepareJar() (draft, error) {
	folder := filepath.Dir(p.home.Jar)
	err := os.Mkdir(folder, 0o755)
	if err == nil {
		// Whatever the umask, workers of other users must reach it.
		err = os.Chmod(folder, 0o755)
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return draft{}, err
	}
	return newDraft(p.home.Jar, p.jar)
}
