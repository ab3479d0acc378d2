package samples

import (
	"archive/zip"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

const fluxDefinition = "wordcount.yaml"

// FluxArgs returns the arguments with which the Flux class submits the word count that is defined
// in the samples' jar, tied to this driver.
func (d *Driver) FluxArgs(jar, name string) ([]string, error) {
	// Flux reads the definition and its properties both from files or both from the jar.
	archive, err := zip.OpenReader(jar)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", jar, err)
	}
	defer archive.Close()
	definition, err := fs.ReadFile(archive, fluxDefinition)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", jar, err)
	}
	definitionPath := filepath.Join(d.dir, fluxDefinition)
	propertiesPath := filepath.Join(d.dir, "flux.properties")
	if err := os.WriteFile(definitionPath, definition, 0o600); err != nil {
		return nil, err
	}
	properties := fmt.Sprintf("name=%s\ndir=%s\n", fluxValue(name), fluxValue(d.dir))
	if err := os.WriteFile(propertiesPath, []byte(properties), 0o600); err != nil {
		return nil, err
	}
	return []string{"--remote", "--no-splash", "--no-detail", "--filter", propertiesPath, definitionPath}, nil
}

// fluxValue quotes text for YAML, and the result for a properties file.
func fluxValue(text string) string {
	return strings.ReplaceAll(strconv.QuoteToASCII(text), `\`, `\\`)
}
