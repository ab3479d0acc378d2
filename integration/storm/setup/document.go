package setup

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const byteOrderMark = "\ufeff"

// lineBreak is what YAML 1.1 counts lines by.
var lineBreak = regexp.MustCompile("\r\n|[\r\n\u0085\u2028\u2029]")

// document is a storm.yaml that is edited by its lines, since encoding it anew would lose its layout.
// It is read as Storm reads it, without the repairs that Weir makes to its own files.
type document struct {
	mark string
	// lines include their line breaks.
	lines []string
	// entries are the top-level ones, in order. Of a key that comes twice the last counts.
	entries []entry
	indent  string
}

type entry struct{ key, value *yaml.Node }

var errBraces = errors.New("it is all within braces, which Weir does not edit")

func parse(source string) (document, error) {
	var d document
	if strings.Contains(source, "\x00") {
		return d, errors.New("it is UTF-16 or not text, and Storm cannot read that; save it as UTF-8")
	}
	if rest, marked := strings.CutPrefix(source, byteOrderMark); marked {
		d.mark, source = byteOrderMark, rest
	}
	start := 0
	for _, end := range lineBreak.FindAllStringIndex(source, -1) {
		d.lines, start = append(d.lines, source[start:end[1]]), end[1]
	}
	if start < len(source) {
		d.lines = append(d.lines, source[start:])
	}

	// Java reads bytes of other encodings as U+FFFD too.
	decoder := yaml.NewDecoder(strings.NewReader(strings.ToValidUTF8(source, "\ufffd")))
	var first, second yaml.Node
	if err := decoder.Decode(&first); errors.Is(err, io.EOF) {
		return d, nil
	} else if err != nil {
		return d, invalid(source, err)
	}
	if err := decoder.Decode(&second); err == nil {
		return d, fmt.Errorf("line %d starts a second document, and Storm reads a file with only one", second.Line)
	} else if !errors.Is(err, io.EOF) {
		return d, invalid(source, err)
	}
	switch root := first.Content[0]; {
	case root.Tag == "!!null":
	case root.Kind != yaml.MappingNode:
		return d, fmt.Errorf(`line %d is not of the form "key: value"`, root.Line)
	case root.Style&yaml.FlowStyle != 0:
		return d, errBraces
	default:
		d.entries = entriesOf(root)
		d.indent = strings.Repeat(" ", d.entries[0].key.Column-1)
	}
	return d, nil
}

func invalid(source string, err error) error {
	cause := strings.TrimPrefix(err.Error(), "yaml: ")
	if strings.HasPrefix(cause, "found character") {
		// The parser's errors have a line number, except on the first line.
		cause = "line 1: " + cause
	}
	if before, _, pasted := strings.Cut(source, "\u00a0"); pasted {
		cause += fmt.Sprintf(
			"; line %d has a non-breaking space, which Storm does not take for a space",
			strings.Count(before, "\n")+1,
		)
	}
	return fmt.Errorf("it is not valid YAML: %s", cause)
}

func entriesOf(mapping *yaml.Node) (entries []entry) {
	for pair := range slices.Chunk(mapping.Content, 2) {
		entries = append(entries, entry{pair[0], pair[1]})
	}
	return entries
}

func (d document) String() string { return d.mark + strings.Join(d.lines, "") }

// text returns a node's value, or that of its anchor if it is an alias.
func (e entry) text() string {
	if e.value.Alias != nil {
		return e.value.Alias.Value
	}
	return e.value.Value
}

func (d document) all(key string) []entry {
	return slices.DeleteFunc(slices.Clone(d.entries), func(e entry) bool { return e.key.Value != key })
}

// value returns a key's last value, or "".
func (d document) value(key string) string {
	if all := d.all(key); len(all) > 0 {
		return all[len(all)-1].text()
	}
	return ""
}

// merged returns the line on which a key is set that only "<<" brings to the top level, or 0.
func (d document) merged(key string) int {
	var pending []*yaml.Node
	for _, e := range d.all("<<") {
		pending = append(pending, e.value)
	}
	for seen := map[*yaml.Node]bool{}; len(pending) > 0; pending = pending[1:] {
		switch node := pending[0]; {
		case seen[node]:
		case node.Kind == yaml.AliasNode:
			pending = append(pending, node.Alias)
		case node.Kind == yaml.SequenceNode:
			pending = append(pending, node.Content...)
		case node.Kind == yaml.MappingNode:
			for _, e := range entriesOf(node) {
				switch e.key.Value {
				case key:
					return e.key.Line
				case "<<":
					pending = append(pending, e.value)
				}
			}
		}
		seen[pending[0]] = true
	}
	return 0
}

// renamed changes a key wherever it stands, and keeps its value, quotes and comments.
func (d document) renamed(from, to string) document {
	d.lines = slices.Clone(d.lines)
	for _, e := range d.all(from) {
		d.lines[e.key.Line-1] = strings.Replace(d.lines[e.key.Line-1], from, to, 1)
	}
	return d
}

// without takes out the lines that give a key this value. The others keep their numbers.
func (d document) without(key, value string) document {
	d.lines = slices.Clone(d.lines)
	for _, e := range d.all(key) {
		if e.text() != value {
			continue
		}
		unended := e.value.Line == len(d.lines) && !lineBreak.MatchString(d.lines[len(d.lines)-1])
		clear(d.lines[e.key.Line-1 : e.value.Line])
		if unended && e.key.Line > 1 {
			d.lines[e.key.Line-2] = strings.TrimRight(d.lines[e.key.Line-2], "\r\n")
		}
	}
	return d
}

// with adds a line before the one with that index, in the file's indentation and line ends. A file that has no
// final one still has none.
func (d document) with(index int, line string) document {
	line, end := d.indent+line, "\n"
	if source := d.String(); strings.Contains(source, "\r\n") {
		end = "\r\n"
	} else if strings.Contains(source, "\r") && !strings.Contains(source, "\n") {
		end = "\r"
	}
	if index > 0 && d.lines[index-1] != "" && !lineBreak.MatchString(d.lines[index-1]) {
		line = end + line
	} else {
		line += end
	}
	d.lines = slices.Insert(slices.Clone(d.lines), index, line)
	return d
}

// agrees reports whether two documents say the same but for some keys.
func (d document) agrees(other document, except ...string) bool {
	rest := func(d document) []byte {
		var b bytes.Buffer
		for _, e := range d.entries {
			if !slices.Contains(except, e.key.Value) {
				spell(&b, e.key)
				spell(&b, e.value)
			}
		}
		return b.Bytes()
	}
	return bytes.Equal(rest(d), rest(other))
}

// spell writes a node in a canonical form, without positions and comments.
func spell(w io.Writer, node *yaml.Node) {
	fmt.Fprintf(w, "%d %q %q %d;", node.Kind, node.Tag, node.Value, len(node.Content))
	for _, child := range node.Content {
		spell(w, child)
	}
}
