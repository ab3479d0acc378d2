package strictyaml

import (
	"errors"
	"io"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
)

// parseDocuments returns the first two documents that hold anything.
func parseDocuments(text string) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	stream := yaml.NewDecoder(strings.NewReader(text))
	for len(documents) < 2 {
		document := new(yaml.Node)
		if err := stream.Decode(document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if len(document.Content) > 0 && !isNull(document.Content[0]) {
			documents = append(documents, document)
		}
	}
	return documents, nil
}

func explainSyntax(text string, err error) *Fault {
	problem := strings.TrimPrefix(err.Error(), "yaml: ")
	if strings.HasPrefix(problem, "line ") {
		_, problem, _ = strings.Cut(problem, ": ")
	}
	lines := strings.Split(text, "\n")
	at := locate(lines)
	return refusal(at+1, "%s", syntaxCause(problem, lines[at]))
}

// locate finds the first line at which the file fails as the whole of it does. The
// parser's own line is often that of the enclosing block, or missing.
func locate(lines []string) int {
	failure := func(count int) string {
		// The blank line keeps the parser from taking line 0 for "unknown".
		if _, err := parseDocuments("\n" + strings.Join(lines[:count], "\n") + "\n"); err != nil {
			return err.Error()
		}
		return ""
	}
	whole := failure(len(lines))
	return sort.Search(len(lines)-1, func(i int) bool { return failure(i+1) == whole })
}

func syntaxCause(problem, line string) string {
	has := func(part string) bool { return strings.Contains(problem, part) }
	indent := line[:len(line)-len(strings.TrimLeft(line, " \t-"))]
	switch {
	case has("max depth"):
		return tooDeep()
	case strings.Contains(indent, "\t"):
		return "this line is indented with a tab; YAML allows only spaces there"
	case strings.HasPrefix(line, "<<<<<<<"), strings.HasPrefix(line, "======="), strings.HasPrefix(line, ">>>>>>>"):
		return "the file holds an unresolved merge conflict"
	case strings.HasPrefix(line, "```"):
		return "this is a Markdown code fence; remove the lines that start with ```"
	case has("unknown anchor"), has("alphabetic or numeric"):
		return "a value that starts with * or & must be in quotes, unless it names an anchor (" + problem + ")"
	case has("cannot start any token"):
		return "a value that starts with @, ` or % must be in quotes"
	case has("escape"), has("hexdecimal"):
		return "a backslash in double quotes starts an escape; use single quotes"
	case has("end of stream"), has("document indicator"):
		return "a quote opened here is never closed"
	case has("',' or ']'"):
		return `a "[" is not closed, or a comma is missing in it, or a value in it needs quotes`
	case has("',' or '}'"):
		return `a "{" is not closed, or a comma is missing in it, or a value in it needs quotes`
	case has("expected ':'"):
		return `expected "key: value", with a space after the colon`
	case has("mapping values are not allowed"):
		return `a key is not expected here; ` +
			`check this line's indentation and the colon on the line above, and quote a value that holds ": "`
	case has("expected key"), has("expected '-'"), has("sequence entries are not allowed"), has("<document start>"):
		return "this line does not fit the ones above; check its indentation, and the quotes and brackets before it"
	}
	return "not valid YAML: " + problem
}
