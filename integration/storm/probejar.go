package storm

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// defaultProbeJar is where the packages and a build put the jar, seen from this program.
func defaultProbeJar() string {
	program, _ := os.Executable() // without it, the path is one that openProbeJar reports as missing
	return filepath.Join(filepath.Dir(program), "..", "lib", "weir", "weir-storm.jar")
}

func openProbeJar(name string) (*zip.ReadCloser, error) {
	probe, err := zip.OpenReader(name)
	if err == nil {
		_, err = fs.Stat(probe, strings.ReplaceAll(hookClass, ".", "/")+".class")
		if err == nil {
			return probe, nil
		}
		probe.Close()
	}
	return nil, fmt.Errorf("the sidecar cannot read the probe from %s: %w", name, err)
}

// addProbeToJar puts the probe's classes into the copy of a topology's jar that Nimbus has. A blob of
// its own would not do: a supervisor links a topology's blobs only once, when it first fetches them.
func (e *Engine) addProbeToJar(ctx context.Context, id string, confirm func(context.Context) error) error {
	probe, err := openProbeJar(e.probeJar)
	if err != nil {
		return err
	}
	defer probe.Close()
	file, err := os.CreateTemp("", "weir-topology-*.jar")
	if err != nil {
		return fmt.Errorf("keep a copy of its jar: %w", err)
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if err := e.nimbus.ReadJar(ctx, id, file); err != nil {
		return err
	}
	own, err := zip.OpenReader(file.Name())
	if err != nil {
		return fmt.Errorf("open its jar: %w", err)
	}
	defer own.Close()

	// The merged jar follows the original in the file.
	start, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	if err := mergeJars(file, own.File, probe.File); err != nil {
		return fmt.Errorf("add the probe to its jar: %w", err)
	}
	if _, err := file.Seek(start, io.SeekStart); err != nil {
		return err
	}
	return e.nimbus.ReplaceJar(ctx, id, file, confirm)
}

// mergeJars keeps a topology's entries byte for byte, except those in the probe's packages: classes
// of two versions must not meet.
func mergeJars(to io.Writer, own, probe []*zip.File) error {
	added := slices.DeleteFunc(slices.Clone(probe), func(f *zip.File) bool {
		return isFolder(f) || !strings.HasPrefix(f.Name, "weir/")
	})
	packages := map[string]bool{}
	for _, f := range added {
		packages[path.Dir(f.Name)] = true
	}
	kept := slices.DeleteFunc(slices.Clone(own), func(f *zip.File) bool { return packages[path.Dir(f.Name)] })

	merged := zip.NewWriter(to)
	var err error
	for _, f := range slices.Concat(kept, added) {
		if isFolder(f) {
			// Java's tools compress even a folder's empty content, which Copy refuses.
			_, err = merged.CreateHeader(&zip.FileHeader{Name: f.Name, Modified: f.Modified})
		} else {
			err = merged.Copy(f)
		}
		if err != nil {
			break
		}
	}
	return errors.Join(err, merged.Close())
}

func isFolder(f *zip.File) bool { return strings.HasSuffix(f.Name, "/") }
