package cli

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func newTree() *cobra.Command { return newRootCommand(testParts(), new(bool)) }

// The examples are parsed as they would be, and not run.
func TestEveryHelpHasExamplesThatParse(t *testing.T) {
	eachCommand(newTree(), func(cmd *cobra.Command) {
		path := cmd.CommandPath()
		if cmd.Short == "" ||
			!strings.Contains(cmd.Example, path+" ") && !strings.HasSuffix(cmd.Example, path) &&
				!strings.Contains(cmd.Example, path+"\n") {
			t.Errorf("%s has no summary, or no example of itself", path)
		}
		for example := range strings.Lines(cmd.Example) {
			words := strings.Fields(example)
			end := slices.IndexFunc(words, func(w string) bool { return strings.ContainsAny(w[:1], ">|&#") })
			if end >= 0 {
				words = words[:end]
			}
			if start := slices.Index(words, "weir"); start >= 0 {
				if err := parse(words[start+1:]); err != nil {
					t.Errorf("%s: %v", strings.TrimSpace(example), err)
				}
			}
		}
	})
}

func parse(args []string) error {
	cmd, args, err := newTree().Find(args)
	for _, step := range []func() error{
		func() error { return cmd.ParseFlags(args) },
		func() error { return cmd.ValidateArgs(cmd.Flags().Args()) },
		func() error { return cmd.ValidateRequiredFlags() },
		func() error { return cmd.ValidateFlagGroups() },
	} {
		if err == nil {
			err = step()
		}
	}
	return err
}

func TestAFlagIsWrittenAlikeInEveryCommand(t *testing.T) {
	name, placeholder := regexp.MustCompile(`^[a-z]+(-[a-z]+)*$`), regexp.MustCompile(`^[A-Z][A-Z:=]*$`)
	forms, shorthands := map[string]string{}, map[string]string{}
	eachCommand(newTree(), func(cmd *cobra.Command) {
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			if f.Hidden {
				return
			}
			where, form := cmd.CommandPath()+" --"+f.Name, "-"+f.Shorthand+" "+f.Value.Type()
			// A number may be left as text, for a policy to read.
			form = strings.Replace(form, "float64", "string", 1)
			value, _ := pflag.UnquoteUsage(f)
			if !name.MatchString(f.Name) ||
				f.Value.Type() != "bool" && !placeholder.MatchString(value) {
				t.Errorf("%s: want a name in lower case, and a `PLACEHOLDER` in its usage", where)
			}
			if other, seen := forms[f.Name]; seen && other != form {
				t.Errorf("%s is %q, and elsewhere %q", where, form, other)
			}
			if other, seen := shorthands[f.Shorthand]; seen && f.Shorthand != "" && other != f.Name {
				t.Errorf("%s has -%s, which elsewhere is --%s", where, f.Shorthand, other)
			}
			forms[f.Name], shorthands[f.Shorthand] = form, f.Name
		})
	})
}

func TestCompletionOffersNothingThatAShellExpands(t *testing.T) {
	got := offer([]string{"wörter", "w$(id)", "w`id`", "w x", "w\n:0", "w*", "other", "word-count_2.b"}, "w")
	if want := []string{"word-count_2.b", "wörter"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
