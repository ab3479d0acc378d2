package strictyaml

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/weir-sidecar/weir/internal/text"
)

// Read is [Decode] for the file at path. A file that cannot be read is an [*Error] too.
func Read(path string, into any, defaults ...any) (*Document, error) {
	return read(path, into, false, defaults)
}

// ReadForeign is [Read] for another program's file, of which into is a struct with a few top-level
// keys. All others are passed over, and of a key that comes twice the last counts, as in Java.
func ReadForeign(path string, into any) (*Document, error) { return read(path, into, true, nil) }

func read(path string, into any, foreign bool, defaults []any) (*Document, error) {
	data, err := text.ReadFile(path, maxFileSize)
	if err != nil {
		return nil, &Error{Faults: []Fault{{File: path, Message: err.Error()}}}
	}
	return decode(path, data, into, foreign, defaults)
}

func keepOnly(mapping *yaml.Node, keys []string) {
	var kept []*yaml.Node
	for i := len(mapping.Content) - 2; i >= 0; i -= 2 {
		key := mapping.Content[i]
		if at := slices.Index(keys, key.Value); at >= 0 {
			keys = slices.Delete(keys, at, at+1)
			kept = append(kept, key, mapping.Content[i+1])
		}
	}
	mapping.Content = kept
}

// Decode fills what into points to from data, which faults will call name.
//
// It returns an [*Error] if the file cannot be parsed. Otherwise it decodes all it can
// and keeps the faults in the Document, so that the caller can add its own before
// asking [Document.Err]. What is left out or faulty keeps the value it had.
//
// List items, map values and pointer targets have no earlier value. Each starts as a
// copy of the value of its type among defaults, if there is one.
func Decode(name string, data []byte, into any, defaults ...any) (*Document, error) {
	return decode(name, data, into, false, defaults)
}

func decode(name string, data []byte, into any, foreign bool, defaults []any) (*Document, error) {
	target := reflect.ValueOf(into)
	if target.Kind() != reflect.Pointer || target.IsNil() {
		return nil, fmt.Errorf("cannot decode %s into %T, which points to nothing", name, into)
	}
	root, extra, fault := parse(data)
	if fault != nil {
		fault.File = name
		if foreign {
			// The parser's own words come in brackets, and may quote a password.
			fault.Message, _, _ = strings.Cut(fault.Message, " (")
		}
		return nil, &Error{Faults: []Fault{*fault}}
	}
	if foreign && root.Kind == yaml.MappingNode {
		keepOnly(root, keysOf(fieldsOf(target.Type().Elem())))
	}

	doc := &Document{file: name, places: map[string]*place{"": {node: root}}, reported: map[report]bool{}}
	if extra != nil {
		doc.faults = append(doc.faults, Fault{
			File:    name,
			Line:    extra.Line,
			Message: `a second document starts here, and a file holds one; remove the "---" or what follows it`,
		})
	}
	d := decoder{Document: doc, root: target.Type().Elem(), defaults: map[reflect.Type]reflect.Value{}}
	for _, v := range defaults {
		d.defaults[reflect.TypeOf(v)] = reflect.ValueOf(v)
	}
	d.value("", root, target.Elem())
	return doc, nil
}

// parse returns the file's value, and the second document if there is one.
func parse(data []byte) (root, extra *yaml.Node, fault *Fault) {
	if len(data) > maxFileSize {
		return nil, nil, refusal(0, "the file is larger than the limit of %d MiB", maxFileSize>>20)
	}
	source, fault := clean(data)
	if fault != nil {
		return nil, nil, fault
	}
	documents, err := parseDocuments(source)
	if err != nil {
		return nil, nil, explainSyntax(source, err)
	}
	if len(documents) == 0 {
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: nullTag, Line: 1}, nil, nil
	}
	if len(documents) > 1 {
		extra = documents[1]
	}
	root = documents[0].Content[0]
	return root, extra, checkLimits(root)
}
