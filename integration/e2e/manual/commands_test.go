package manual_test

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
)

// lines returns the commands of its sh blocks, without their comments.
func (p page) lines() (lines []string) {
	script := strings.ReplaceAll(strings.Join(p.blocks["sh"], ""), "\\\n", "")
	for _, line := range regexp.MustCompile(`(?m)(^| )#.*$|\n|&&|&$`).Split(script, -1) {
		line = strings.TrimSpace(line)
		if line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// argumentsOf finds a program's call in a line, also behind sudo or kubectl's "--".
func argumentsOf(program, line string) (args []string, called bool) {
	match := regexp.MustCompile(`(?s)(?:^|^sudo |^bin/| -- )` + program + `(\s[^>|]*|$)`).FindStringSubmatch(line)
	if match == nil {
		return nil, false
	}
	return strings.Fields(match[1]), true
}

// helps holds the help of every command, by its words after "weir".
var helps = sync.OnceValues(func() (map[string]string, error) {
	if err := build(); err != nil {
		return nil, err
	}
	all := map[string]string{}
	for queue := []string{""}; len(queue) > 0; queue = queue[1:] {
		help, err := askForHelp(queue[0], nil)
		if err != nil {
			return nil, err
		}
		all[queue[0]] = help
		for _, member := range members(help) {
			queue = append(queue, strings.TrimSpace(queue[0]+" "+member))
		}
	}
	return all, nil
})

// askForHelp has weir parse a command's flags, and run nothing.
// The flag goes first, since what follows some arguments is not weir's.
func askForHelp(command string, args []string) (string, error) {
	return output(
		exec.Command(filepath.Join(bin, "weir"), slices.Concat(strings.Fields(command), []string{"--help"}, args)...),
	)
}

func members(help string) []string {
	var names []string
	for _, section := range regexp.MustCompile(`(?m)^(\S.*):\n((?:  .*\n)+)`).FindAllStringSubmatch(help, -1) {
		if !slices.Contains([]string{"Usage", "Examples", "Aliases"}, section[1]) &&
			strings.Contains(help, "[command]") {
			names = append(names, captures(regexp.MustCompile(`(?m)^  ([a-z]\S*) `), section[2])...)
		}
	}
	return names
}

// find splits arguments into the longest command that they begin with, and the rest.
func find(t *testing.T, args []string) (command, help string, rest []string) {
	t.Helper()
	all, err := helps()
	check(t, err)
	n := len(args)
	for all[strings.Join(args[:n], " ")] == "" {
		n--
	}
	command = strings.Join(args[:n], " ")
	return command, all[command], args[n:]
}

type treatment int

const (
	undecided treatment = iota
	parseOnly
	runAlone
	runWithSidecar
)

// treat lets a line run only if it is known to stay on the reader's desk.
func treat(line, command string, args []string) treatment {
	has := func(flags ...string) bool {
		return slices.ContainsFunc(args, func(arg string) bool {
			return slices.Contains(flags, strings.Split(arg, "=")[0])
		})
	}
	if !strings.HasPrefix(line, "weir ") || has("--nimbus", "--tracker", "--api") ||
		regexp.MustCompile(`[ =][/~]|\.\./|[$;|]`).MatchString(line) {
		return parseOnly
	}
	switch command {
	case "advise",
		"init",
		"doctor",
		"setup storm",
		"enable",
		"attach",
		"detach",
		"rt profile",
		"dev up",
		"dev submit",
		"dev load",
		"dev down":
		return parseOnly
	case "check", "simulate", "rt analyze", "schema", "certs", "policy test", "version":
		return runAlone
	case "tune":
		if has("--table", "--scenario") {
			return runAlone
		}
		return parseOnly
	case "replay":
		return runWithSidecar
	case "run",
		"status",
		"explain",
		"history",
		"scale",
		"reset",
		"goal",
		"pause",
		"resume",
		"reload",
		"policy list",
		"policy set",
		"policy shadow",
		"policy rollback":
		// Without the file, it would ask the default address.
		if strings.Contains(line+" ", " -c weir.yaml ") {
			return runWithSidecar
		}
		return parseOnly
	}
	return undecided
}

func TestTheCommandsInBlocksParseAndRun(t *testing.T) {
	t.Parallel()
	for _, p := range readManual(t) {
		if len(p.lines()) > 0 {
			t.Run(filepath.Base(p.name), func(t *testing.T) {
				t.Parallel()
				follow(newDesk(t), p)
			})
		}
	}
}

// follow goes through a page's commands in order, on the files that it shows.
func follow(d desk, p page) {
	d.write(configuration, p.shown(d.T, configuration))
	d.write(streams, p.shown(d.T, streams))
	d.write(scenario, cmp.Or(p.shown(d.T, scenario), readPage(d.T, "docs/simulator.md").shown(d.T, scenario)))
	d.write("measured.csv", strings.Join(p.blocks["csv"], ""))
	// A page that does not put a policy in its folder takes it to be there.
	if !slices.Contains(p.lines(), "cp mine plugins/") {
		d.run("cp mine plugins/")
	}
	needSidecar := sync.OnceFunc(func() {
		topologies := decode(d.T, p.shown(d.T, configuration))["topologies"]
		if topologies == nil {
			topologies = []object{{"match": "wordcount", "mode": "apply"}}
		}
		d.startSidecar(topologies)
	})
	for _, line := range p.lines() {
		args, called := argumentsOf("weir", line)
		if line == "cp mine plugins/" {
			d.run(line)
		}
		if !called {
			continue
		}
		command, help, args := find(d.T, args)
		if len(members(help)) > 0 {
			d.Fatalf("%s: there is no such command", line)
		}
		_, err := askForHelp(command, args)
		check(d.T, err)
		switch treat(line, command, args) {
		case undecided:
			d.Errorf("%s: say in treat whether this may run", line)
		case parseOnly:
			d.Log("parsed:", line)
		case runWithSidecar:
			needSidecar()
			if command == "run" {
				d.Log("ran, on the simulator:", line)
				break
			}
			fallthrough
		case runAlone:
			d.run(line)
			d.Log("ran:", line)
		}
	}
}

func TestNoCommandThatCouldReachAnotherAddressIsRun(t *testing.T) {
	t.Parallel()
	for _, line := range []string{
		"weir advise --nimbus localhost:6627",
		"weir doctor -c weir.yaml",
		"weir status",
		"weir pause -c weir.yaml --api=http://a",
		"weir dev up",
		"sudo weir status -c weir.yaml",
		"weir status -c /etc/weir/weir.yaml",
		"weir certs /etc/weir",
		"weir tune -c weir.yaml a --jar a.jar",
	} {
		args, _ := argumentsOf("weir", line)
		if command, _, args := find(t, args); treat(line, command, args) != parseOnly {
			t.Errorf("%s would be run", line)
		}
	}
}

// These have placeholders, so only their commands and flags can be looked up.
func TestTheCommandsInSentencesExist(t *testing.T) {
	t.Parallel()
	flag := regexp.MustCompile(`(?:^|[ \[])(--?[a-z][a-z-]*)`)
	for _, p := range readManual(t) {
		for _, code := range p.spans() {
			args, called := argumentsOf("weir", code)
			if !called {
				continue
			}
			command, help, args := find(t, args)
			if len(members(help)) > 0 && len(args) > 0 && regexp.MustCompile(`^[a-z]`).MatchString(args[0]) {
				t.Errorf("%s: `%s` is no command", p.name, code)
			}
			for _, name := range captures(flag, code) {
				if !regexp.MustCompile(`(?m)^ +(-\w, )?` + name + `[ ,]`).MatchString(help) {
					t.Errorf("%s: weir %s has no flag %s", p.name, command, name)
				}
			}
		}
	}
}

func TestTheMakeTargetsExist(t *testing.T) {
	makefile := read(t, filepath.Join(repository, "Makefile"))
	for _, included := range captures(regexp.MustCompile(`(?m)^include (.*)$`), makefile) {
		makefile += read(t, filepath.Join(repository, included))
	}
	targets := strings.Fields(strings.Join(captures(regexp.MustCompile(`(?m)^([a-z][a-z -]*):`), makefile), " "))
	benchmarks, err := os.ReadDir(filepath.Join(repository, "integration/e2e/bench"))
	check(t, err)
	for _, benchmark := range benchmarks {
		targets = append(targets, "bench-"+benchmark.Name())
	}
	for _, p := range readManual(t) {
		calls := append(p.lines(), p.spans()...)
		_, table, _ := strings.Cut(p.prose, "## Make targets")
		for _, cell := range captures(regexp.MustCompile(`(?m)^\|([^|]*)`), table) {
			calls = append(calls, "make "+strings.Join(captures(span, cell), " "))
		}
		for _, call := range calls {
			args, _ := argumentsOf("make", call)
			for _, arg := range args {
				variable, _, assigns := strings.Cut(arg, "=")
				if assigns && !strings.Contains(makefile, "$("+variable+")") {
					t.Errorf("%s: %s: the Makefile does not read %s", p.name, call, variable)
				} else if !assigns && arg != "bench-NAME" &&
					!slices.Contains(targets, arg) {
					t.Errorf("%s: %s: there is no target %s", p.name, call, arg)
				}
			}
		}
	}
}
