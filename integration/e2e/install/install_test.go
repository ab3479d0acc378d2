//go:build cluster && slow

package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheRelease(t *testing.T) {
	need(t, "dpkg-shlibdeps")
	dist := t.TempDir()
	run(t, repository, "make", "dist", "DIST="+dist)
	archive, debian := only(t, dist+"/*.tar.gz"), only(t, dist+"/*.deb")
	wantParts(t, "SHA256SUMS",
		run(t, dist, "sha256sum", "--check", "SHA256SUMS"), filepath.Base(archive)+": OK", filepath.Base(debian)+": OK")

	t.Run("the Debian package", func(t *testing.T) {
		root := t.TempDir()
		run(t, root, "dpkg-deb", "--raw-extract", debian, ".")
		run(t, root, "md5sum", "--check", "--quiet", "DEBIAN/md5sums")
		wantInFile(t, root+"/DEBIAN/control", "libc6 (>= ")
		wantInFile(t, root+"/usr/lib/systemd/system/weir.service", `ExecStart="/usr/bin/weir" run`)
		run(t, root, "usr/bin/weir", "check", "etc/weir/weir.yaml")
		checkInstallation(t, root+"/usr")
	})
	t.Run("the archive", func(t *testing.T) {
		prefix := publicFolder(t)
		run(t, prefix, "tar", "--extract", "--strip-components=1", "--no-overwrite-dir", "--file", archive)
		version := strings.Fields(run(t, prefix, "bin/weir", "version"))[2]
		wantParts(t, "the archive's name", archive, "/weir-"+version+"-linux-")
		checkInstallation(t, prefix)
		runMainJob(t, prefix)
	})
}

// It takes what is committed, and so misses a file that was never added.
func TestMakeInstallFromAClone(t *testing.T) {
	clone, prefix := t.TempDir(), filepath.Join(publicFolder(t), "my weir")
	run(t, clone, "git", "clone", "--quiet", "file://"+must(filepath.Abs(repository))(t), ".")
	run(t, clone, "make", "install", "PREFIX="+prefix)
	check(t, os.RemoveAll(clone))
	checkInstallation(t, prefix)
	t.Run("the unit", func(t *testing.T) { checkUnit(t, prefix) })
	runMainJob(t, prefix)
}

func TestAPrefixThatTheUnitCannotNameIsRefused(t *testing.T) {
	for prefix, cause := range map[string]string{"~/weir": "absolute", "/a&b": "none of"} {
		command := exec.Command("make", "-C", repository, "install-built", "DESTDIR="+t.TempDir(), "PREFIX="+prefix)
		printed, err := command.CombinedOutput()
		if err == nil || !strings.Contains(string(printed), cause) {
			t.Errorf("%s: %v\n%s", prefix, err, printed)
		}
	}
}

func checkInstallation(t *testing.T, prefix string) {
	for path, parts := range map[string][]string{
		"lib/weir/weir-storm.jar": {"weir/storm/Installer.class"},
		"lib/weir/weir-heron.jar": {"weir/heron/ProbeHook.class"},
		"share/doc/weir/LICENSE":  {"Apache License"},
		"share/doc/weir/THIRD-PARTY-LICENSES": {
			"hashicorp/go-plugin@", "librdkafka_vendor/LICENSES.txt", "weir-samples.jar: META-INF/NOTICE",
		},
		"share/doc/weir/docs/packages.md":        {"make dist"},
		"share/weir/config.schema.json":          {"state_dir"},
		"share/bash-completion/completions/weir": {"__complete"},
	} {
		wantInFile(t, filepath.Join(prefix, path), parts...)
	}
}

// checkUnit has systemd read the unit, alone and with its drop-ins. It starts nothing.
func checkUnit(t *testing.T, prefix string) {
	need(t, "systemd-analyze")
	dir := t.TempDir()
	unit := filepath.Join(dir, "weir.service")
	run(t, prefix, "cp", "lib/systemd/system/weir.service", unit)
	analyse := func(maxExposure string) {
		printed, err := exec.Command("systemd-analyze", "verify", unit).CombinedOutput()
		if err != nil || strings.Contains(string(printed), "weir.service") {
			t.Errorf("systemd-analyze verify: %v\n%s", err, printed)
		}
		run(t, dir, "systemd-analyze", "security", "--offline=true", "--threshold="+maxExposure, unit)
	}
	analyse("20")
	check(t, os.Mkdir(unit+".d", 0o755))
	run(t, prefix, "cp", "share/weir/realtime.conf", "share/weir/cgroups.conf", unit+".d")
	analyse("30")
}
