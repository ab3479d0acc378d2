package setup

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return string(data)
}

func writeJar(t *testing.T, path, class string) {
	var b bytes.Buffer
	archive := zip.NewWriter(&b)
	_, err := archive.Create(class)
	check(t, err)
	check(t, archive.Close())
	check(t, os.WriteFile(path, b.Bytes(), 0o600))
}

func newHome(t *testing.T, settings string) (Home, InstallOptions) {
	dir := t.TempDir()
	check(t, os.Mkdir(filepath.Join(dir, "conf"), 0o755))
	check(t, os.WriteFile(filepath.Join(dir, "conf", "storm.yaml"), []byte(settings), 0o600))
	h, err := Open(dir, "")
	check(t, err)
	options := InstallOptions{Jar: filepath.Join(dir, JarName), Scheduler: true}
	writeJar(t, options.Jar, "weir/storm/Installer.class")
	return h, options
}

func install(t *testing.T, h Home, options InstallOptions) Plan {
	t.Helper()
	plan, err := h.PlanInstall(options)
	check(t, err)
	check(t, plan.Apply())
	return plan
}

func TestFilesAsPeopleSaveThemComeBackByteForByte(t *testing.T) {
	const (
		ours = "nimbus.topology.validator: weir.storm.Installer" + remark
		own  = "nimbus.topology.validator: a.B"
	)
	for name, c := range map[string]struct{ before, after string }{
		"empty":             {"", ours + "\n"},
		"comments only":     {"# " + own + "\n\n", "# " + own + "\n\n" + ours + "\n"},
		"an unended remark": {"# a", ours + "\n# a"},
		"a bare start":      {"---\n", "---\n" + ours + "\n"},
		"an own validator":  {own + "  # mine\nb: 1\n", "weir.delegate." + own + "  # mine\nb: 1\n" + ours + "\n"},
		"CRLF and a mark":   {"\ufeff" + own + "\r\n", "\ufeffweir.delegate." + own + "\r\n" + ours + "\r\n"},
		"CR":                {"a: 1\r" + own + "\r", "a: 1\rweir.delegate." + own + "\r" + ours + "\r"},
		"no final newline":  {"a: 1\r\nb: 2", ours + "\r\na: 1\r\nb: 2"},
		"an unended start":  {"---", "---\n" + ours},
		"repeated keys": {
			own + "1\na: 1\na: 2\n" + own + "\n",
			"weir.delegate." + own + "1\na: 1\na: 2\nweir.delegate." + own + "\n" + ours + "\n",
		},
		"uncommented": {" a:\n     - 1\n", " a:\n     - 1\n " + ours + "\n"},
		"quoted and folded": {
			"\"nimbus.topology.validator\" :\n  'a.B'\n",
			"\"weir.delegate.nimbus.topology.validator\" :\n  'a.B'\n" + ours + "\n",
		},
		"nested namesake":  {"a:\n  " + own + "\n", "a:\n  " + own + "\n" + ours + "\n"},
		"Latin-1":          {"# caf\xe9\n" + own + "\n", "# caf\xe9\nweir.delegate." + own + "\n" + ours + "\n"},
		"a line separator": {"# a\u2028" + own + "\n", "# a\u2028weir.delegate." + own + "\n" + ours + "\n"},
		"an end marker":    {"# a\nb: 1\n...\n", "# a\n" + ours + "\nb: 1\n...\n"},
		"an unended block": {"a: |\n  b", ours + "\na: |\n  b"},
		"own hooks":        {"topology.auto.task.hooks: [a.B]\n", "topology.auto.task.hooks: [a.B]\n" + ours + "\n"},
	} {
		t.Run(name, func(t *testing.T) {
			h, options := newHome(t, c.before)
			options.Scheduler = false
			install(t, h, options)
			if read(t, h.Settings) != c.after {
				t.Errorf("installed: %q\nwant:      %q", read(t, h.Settings), c.after)
			}
			if !install(t, h, options).IsEmpty() {
				t.Error("a second run changes something")
			}
			options.Scheduler = true
			install(t, h, options)
			if !strings.Contains(read(t, h.Settings), "storm.scheduler: "+scheduler.class) {
				t.Errorf("no scheduler in %q", read(t, h.Settings))
			}
			undo, err := h.PlanUndo(false)
			check(t, err)
			check(t, undo.Apply())
			if read(t, h.Settings) != c.before || read(t, h.Jar) != read(t, options.Jar) {
				t.Errorf("undone: %q", read(t, h.Settings))
			}
		})
	}
}

func TestAnUndoKeepsWhatWasWrittenByHand(t *testing.T) {
	for _, c := range []struct{ before, after string }{
		{
			"weir.delegate.storm.scheduler: a.B\n# storm.scheduler: " + scheduler.class + "\n",
			"storm.scheduler: a.B\n# storm.scheduler: " + scheduler.class + "\n",
		},
		{
			"nimbus.topology.validator: 'weir.storm.Installer'\nweir.delegate.nimbus.topology.validator: a.B\nc: 1\n",
			"nimbus.topology.validator: a.B\nc: 1\n",
		},
		{
			"weir.delegate.storm.scheduler: a.Old\nstorm.scheduler: " + scheduler.class + "\nstorm.scheduler: a.New\n",
			"weir.delegate.storm.scheduler: a.Old\nstorm.scheduler: a.New\n",
		},
	} {
		before, after := c.before, c.after
		h, _ := newHome(t, before)
		undo, err := h.PlanUndo(false)
		check(t, err)
		check(t, undo.Apply())
		if read(t, h.Settings) != after {
			t.Errorf("%q became %q", before, read(t, h.Settings))
		}
	}
}

func TestWhatCannotBeEditedSafelyIsRefusedWithItsCause(t *testing.T) {
	for settings, cause := range map[string]string{
		"a: 1\n b: 2\n":           "not valid YAML: line 2",
		"\xff\xfea\x00:\x00":      "UTF-16",
		"a: 1\n---\nb: 2\n":       "line 2 starts a second document",
		"```yaml\na: 1\n":         "line 1: found character",
		"a: 1\nb:\u00a02\nc: 3\n": "line 2 has a non-breaking space",
		"- a\n":                   `line 1 is not of the form "key: value"`,
		`{"a": 1}`:                "any class that it has now to weir.delegate.nimbus.topology.validator",
		"storm.scheduler: org.apache.storm.scheduler.resource.ResourceAwareScheduler\n": "resource-aware",
		"x: &x {nimbus.topology.validator: a.B}\n<<: *x\n": "" +
			`line 1 sets nimbus.topology.validator through "<<"`,
		"storm.scheduler: a.B\nweir.delegate.storm.scheduler: a.C\n": "line 2 names another",
	} {
		h, options := newHome(t, settings)
		if _, err := h.PlanInstall(options); !strings.Contains(fmt.Sprint(err), cause) {
			t.Errorf("%q: %v, want %s", settings, err, cause)
		}
	}
}

func TestALinkItsModeAndItsOwnerAreKept(t *testing.T) {
	h, options := newHome(t, "a: 1\n")
	target, owner := filepath.Join(t.TempDir(), "real.yaml"), os.Getuid()
	if owner == 0 {
		owner = 4321
	}
	check(t, os.Rename(h.Settings, target))
	check(t, os.Symlink(target, h.Settings))
	check(t, os.Chown(target, owner, -1))
	check(t, os.Chmod(target, 0o440))
	install(t, h, options)
	if to, err := os.Readlink(h.Settings); to != target || !strings.Contains(read(t, target), validator.class) {
		t.Errorf("the link leads to %q (%v), and its file has %q", to, err, read(t, target))
	}
	for path, want := range map[string]string{
		target: fmt.Sprint("-r--r----- ", owner),
		h.Jar:  fmt.Sprint("-rw-r--r-- ", os.Getuid()),
	} {
		info, err := os.Stat(path)
		check(t, err)
		files, _ := os.ReadDir(filepath.Dir(path))
		if got := fmt.Sprint(info.Mode(), " ", info.Sys().(*syscall.Stat_t).Uid); got != want || len(files) != 1 {
			t.Errorf("%s is %s among %v, want %s alone", path, got, files, want)
		}
	}
}

func TestNeitherFileIsWrittenUnlessBothCanBe(t *testing.T) {
	h, options := newHome(t, "a: 1\n")
	plan, err := h.PlanInstall(options)
	check(t, err)
	check(t, os.WriteFile(h.Settings, []byte("a: 2\n"), 0o600))
	err = plan.Apply()
	_, missing := os.Stat(h.Jar)
	if !strings.Contains(fmt.Sprint(err), "has changed since it was read") || missing == nil ||
		read(t, h.Settings) != "a: 2\n" {
		t.Errorf("after an edit meanwhile: %v, the jar: %v", err, missing)
	}

	plan, err = h.PlanInstall(options)
	check(t, err)
	check(t, os.WriteFile(filepath.Dir(h.Jar), nil, 0o600))
	err = plan.Apply()
	files, _ := os.ReadDir(filepath.Dir(h.Settings))
	if !strings.Contains(fmt.Sprint(err), "not a directory") || read(t, h.Settings) != "a: 2\n" ||
		len(files) != 1 {
		t.Errorf("with no place for the jar: %v, leaving %v", err, files)
	}
}

func TestThereIsOnlyEverOneJarAndItIsWeirs(t *testing.T) {
	h, options := newHome(t, "")
	install(t, h, options)
	other := filepath.Join(filepath.Dir(h.Jar), "other.jar")
	writeJar(t, other, "a/B.class")
	check(t, os.WriteFile(h.Jar, []byte("older"), 0o600))
	if plan := install(t, h, options); plan.Jar != JarReplaced || read(t, h.Jar) != read(t, options.Jar) {
		t.Errorf("an older jar is %s", plan.Jar)
	}
	if _, err := h.PlanInstall(InstallOptions{Jar: other}); !strings.Contains(fmt.Sprint(err), "is not Weir's jar") {
		t.Errorf("a stranger's jar: %v", err)
	}
	check(t, os.Rename(h.Jar, other))
	if _, err := h.PlanInstall(options); !strings.Contains(fmt.Sprint(err), "other.jar is a copy of Weir's jar") {
		t.Errorf("a renamed copy: %v", err)
	}
}

func TestTheDiffShowsNoSecretNearby(t *testing.T) {
	h, options := newHome(
		t,
		"storm.zookeeper.auth.payload:\r  \"a:hunter2\"\nurl: jdbc://u:hunter2@h\n"+
			"worker.childopts: -Dx.keyStorePass=hunter2\n",
	)
	diff := install(t, h, options).Diff()
	if strings.Contains(diff, "hunter2") || !strings.Contains(diff, "\n+"+validator.key) ||
		strings.Count(read(t, h.Settings), "hunter2") != 3 {
		t.Error(diff)
	}
}

func TestAVersionThatWasNeverTriedIsNamed(t *testing.T) {
	for version, want := range map[string]string{"2.2.0": "2.2.0", "2.8.3": "", "2.40.0": "2.40.0", "3.0.0": "3.0.0"} {
		dir := t.TempDir()
		check(
			t,
			errors.Join(
				os.Mkdir(dir+"/extlib", 0o755),
				os.Mkdir(dir+"/lib", 0o755),
				os.WriteFile(dir+"/lib/storm-client-"+version+".jar", nil, 0o600),
			),
		)
		if h, err := Open(dir, ""); err != nil || h.UntestedVersion != want {
			t.Errorf("%s: %+v, %v", version, h, err)
		}
	}
}

func TestAFileInBracesIsUndoneByHandBeforeTheJarGoes(t *testing.T) {
	h, _ := newHome(t, `{"nimbus.topology.validator": "weir.storm.Installer"}`)
	for jarOnly, cause := range map[bool]string{
		false: "take out Weir's classes yourself",
		true:  "would not start without the jar",
	} {
		if _, err := h.PlanUndo(jarOnly); !strings.Contains(fmt.Sprint(err), cause) {
			t.Errorf("with jarOnly %v: %v", jarOnly, err)
		}
	}
	for _, settings := range []string{`{"a": 1}`, "weir.delegate.storm.scheduler: a.B\n"} {
		check(t, os.WriteFile(h.Settings, []byte(settings), 0o600))
		_, err := h.PlanUndo(true)
		check(t, err)
	}
}
