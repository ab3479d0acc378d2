// Command licences prints the licences and notices of all that is built into a Go program and some jars.
// It fails if a module has none.
//
//	licences PACKAGE [JAR...]
package main

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const preface = `Weir is built with the software below, unmodified. The source of each Go module is published under
the path and version that head its licence, and "go mod download PATH@VERSION" fetches it.
`

var legalName = regexp.MustCompile(`(?i)^([\w-]+-)?(licen[cs]es?|copying|notice|patents)(-\w+)?(\.(txt|md))?$`)

// texts holds each file by its heading.
type texts map[string][]byte

// goPackage is as "go list" prints it.
type goPackage struct {
	Dir, ImportPath string
	Standard        bool
	Module          struct {
		Path, Version, Dir string
		Main               bool
	}
}

func main() {
	if len(os.Args) < 2 {
		fmt.Fprintln(os.Stderr, "usage: licences PACKAGE [JAR...]")
		os.Exit(2)
	}
	if err := run(os.Stdout, os.Args[1], os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, "licences:", err)
		os.Exit(1)
	}
}

func run(w io.Writer, program string, jars []string) error {
	found := texts{}
	if err := found.addProgram(program); err != nil {
		return err
	}
	for _, jar := range jars {
		if err := found.addJar(jar); err != nil {
			return fmt.Errorf("%s: %w", jar, err)
		}
	}
	all := bytes.NewBufferString(preface)
	for _, heading := range slices.Sorted(maps.Keys(found)) {
		fmt.Fprintf(all, "\n%s\n%s\n\n%s\n", strings.Repeat("=", 100), heading, bytes.TrimRight(found[heading], "\r\n"))
	}
	_, err := all.WriteTo(w)
	return err
}

func (t texts) addProgram(program string) error {
	list := exec.Command("go", "list", "-deps", "-json=Dir,ImportPath,Standard,Module", program)
	// With cgo the list is the longest, and so holds for any build.
	list.Env, list.Stderr = append(os.Environ(), "CGO_ENABLED=1"), os.Stderr
	output, err := list.Output()
	if err != nil {
		return fmt.Errorf("go list %s: %w", program, err)
	}
	for packages := json.NewDecoder(bytes.NewReader(output)); packages.More(); {
		var p goPackage
		if err := packages.Decode(&p); err != nil {
			return err
		} else if err := t.addPackage(p); err != nil {
			return err
		}
	}
	return nil
}

// addPackage looks in each folder up to the module's, as a package may bundle others' code with their licences.
func (t texts) addPackage(p goPackage) error {
	if p.Module.Main {
		return nil
	}
	owner, root := p.Module.Path+"@"+p.Module.Version, p.Module.Dir
	if p.Standard {
		owner, root = "Go's standard library", strings.TrimSuffix(p.Dir, filepath.Join("src", p.ImportPath))
	}
	within, err := filepath.Rel(root, p.Dir)
	if err != nil {
		return err
	}
	// Linux distributions keep the standard library's elsewhere. golang.org/x/sys has the same.
	licensed := p.Standard
	for dir := within; ; dir = filepath.Dir(dir) {
		entries, err := os.ReadDir(filepath.Join(root, dir))
		if err != nil {
			return err
		}
		for _, e := range entries {
			if name := filepath.Join(dir, e.Name()); !e.IsDir() && legalName.MatchString(e.Name()) {
				t[owner+": "+name], err = os.ReadFile(filepath.Join(root, name))
				if err != nil {
					return err
				}
				licensed = true
			}
		}
		if dir == "." && !licensed {
			return fmt.Errorf("%s has no licence file", owner)
		} else if dir == "." {
			return nil
		}
	}
}

func (t texts) addJar(name string) error {
	jar, err := zip.OpenReader(name)
	if err != nil {
		return err
	}
	defer jar.Close()
	for _, file := range jar.File {
		if !file.FileInfo().IsDir() && legalName.MatchString(path.Base(file.Name)) {
			t[filepath.Base(name)+": "+file.Name], err = fs.ReadFile(jar, file.Name)
			if err != nil {
				return err
			}
		}
	}
	return nil
}
