package setup

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/weir-sidecar/weir/internal/text"
)

// JarName is the same in Weir's folder and in Storm's.
const JarName = "weir-storm.jar"

const maxJarBytes = 64 << 20

func readJar(path string) ([]byte, error) {
	data, err := text.ReadFile(path, maxJarBytes)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; name %s with --jar", path, err, JarName)
	}
	if archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data))); err != nil || !isWeirs(archive) {
		return nil, fmt.Errorf("%s is not Weir's jar for Storm, or is damaged; name %s with --jar", path, JarName)
	}
	return data, nil
}

func isWeirs(archive fs.FS) bool {
	_, err := fs.Stat(archive, strings.ReplaceAll(validator.class, ".", "/")+".class")
	return err == nil
}

// checkNoOtherCopy looks for the jar under another name, since Java would take classes from either.
func checkNoOtherCopy(folder string) error {
	files, _ := os.ReadDir(folder)
	for _, file := range files {
		path := filepath.Join(folder, file.Name())
		if file.Name() == JarName || !strings.EqualFold(filepath.Ext(path), ".jar") {
			continue
		}
		if archive, err := zip.OpenReader(path); err == nil {
			copied := isWeirs(archive)
			_ = archive.Close()
			if copied {
				return fmt.Errorf(
					"%s is a copy of Weir's jar; rename it to %s, so that there is only one",
					path,
					JarName,
				)
			}
		}
	}
	return nil
}
