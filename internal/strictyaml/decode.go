package strictyaml

import (
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

const (
	nullTag   = "!!null"
	stringTag = "!!str"
	mergeTag  = "!!merge"
)

type decoder struct {
	*Document
	root     reflect.Type
	defaults map[reflect.Type]reflect.Value
	homes    map[string][]string // built for the first unknown key
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool {
	n = resolve(n)
	return n.Kind == yaml.ScalarNode && n.Tag == nullTag
}

// value decodes n into v, and reports whether there was anything to take. A mapping or
// list with faults inside it is still taken.
func (d *decoder) value(path string, n *yaml.Node, v reflect.Value) bool {
	if isNull(n) {
		return false
	}
	n = resolve(n)
	d.at(path).set = true
	err := checkText(n)
	if err == nil {
		err = d.fill(path, n, v)
	}
	if err != nil {
		d.reject(path, err)
	}
	return err == nil
}

func (d *decoder) reject(path string, err error) {
	d.Faultf(path, "%v", err)
	d.at(path).unread = true
}

// checkText refuses what would parse but not mean what it seems to.
func checkText(n *yaml.Node) error {
	known := []string{stringTag, "!!int", "!!float", "!!bool", "!!map", "!!seq"}
	first, _ := utf8.DecodeRuneInString(n.Value)
	switch {
	case n.Style&yaml.TaggedStyle != 0 && !slices.Contains(known, n.Tag):
		return fmt.Errorf("the tag %s is not supported; put a value that starts with ! in quotes", quote(n.Tag))
	case strings.ContainsRune(n.Value, utf8.RuneError):
		return errors.New("this is not valid UTF-8; save the file as UTF-8")
	case n.Style == 0 && strings.ContainsRune("“”„‘’«", first):
		return errors.New(`typographic quotes would be part of the text; use " or '`)
	}
	return nil
}

func (d *decoder) fill(path string, n *yaml.Node, v reflect.Value) error {
	t := v.Type()
	switch {
	case t.Kind() == reflect.Pointer:
		target := d.fresh(t.Elem())
		if !v.IsNil() {
			target.Set(v.Elem()) // a copy, since the old target may belong to a default
		}
		if err := d.fill(path, n, target); err != nil {
			return err
		}
		v.Set(target.Addr())
		return nil
	case isScalar(t):
		if n.Kind != yaml.ScalarNode {
			return mismatch(scalarName(t), n)
		}
		return setScalar(v, n.Value)
	case t.Kind() == reflect.Struct:
		return d.fillStruct(path, n, v)
	case t.Kind() == reflect.Map:
		return d.fillMap(path, n, v)
	case t.Kind() == reflect.Slice:
		return d.fillSlice(path, n, v)
	case t.Kind() == reflect.Interface && t.NumMethod() == 0:
		free := reflect.New(freeType(n)).Elem()
		if err := d.fill(path, n, free); err != nil {
			return err
		}
		v.Set(free)
		return nil
	}
	return fmt.Errorf("a %s cannot be read from YAML", t)
}

func (d *decoder) fresh(t reflect.Type) reflect.Value {
	v := reflect.New(t).Elem()
	if start, ok := d.defaults[t]; ok {
		v.Set(start)
	}
	return v
}

func (d *decoder) fillStruct(path string, n *yaml.Node, v reflect.Value) error {
	fields := fieldsOf(v.Type())
	if n.Kind != yaml.MappingNode {
		return mismatch("a mapping ("+strings.Join(keysOf(fields), ", ")+")", n)
	}
	var unknown []pair
	for _, p := range d.pairs(path, n) {
		i := slices.IndexFunc(fields, func(f field) bool { return f.key == p.key })
		switch {
		case i >= 0:
			d.value(p.path, p.value, v.FieldByIndex(fields[i].index))
		case path != "" || !strings.HasPrefix(p.key, "x-"):
			unknown = append(unknown, p)
		}
	}
	for _, p := range unknown {
		d.unknownKey(path, p, keysOf(fields))
	}
	return nil
}

func (d *decoder) fillMap(path string, n *yaml.Node, v reflect.Value) error {
	if n.Kind != yaml.MappingNode {
		return mismatch("a mapping", n)
	}
	t := v.Type()
	m := reflect.MakeMap(t)
	spellings := map[any]pair{}
	for _, p := range d.pairs(path, n) {
		key := reflect.New(t.Key()).Elem()
		if err := setScalar(key, p.key); err != nil {
			d.reject(p.path, fmt.Errorf("invalid key: %w", err))
			continue
		}
		if first, ok := spellings[key.Interface()]; ok {
			d.reject(p.path, fmt.Errorf("duplicate key; it equals %s on line %d", first.key, first.node.Line))
			continue
		}
		spellings[key.Interface()] = p
		// Validation has only the decoded key, so 1m0s must find what was written as 60s.
		if printed := join(path, fmt.Sprint(key.Interface())); d.places[printed] == nil {
			d.places[printed] = d.at(p.path)
		}
		if value := d.fresh(t.Elem()); d.value(p.path, p.value, value) {
			m.SetMapIndex(key, value)
		}
	}
	v.Set(m)
	return nil
}

func (d *decoder) fillSlice(path string, n *yaml.Node, v reflect.Value) error {
	items := n.Content
	switch {
	case n.Kind == yaml.ScalarNode && isScalar(v.Type().Elem()):
		items = []*yaml.Node{n}
	case n.Kind == yaml.MappingNode:
		return errors.New(`expected a list, found a mapping; start each item with "- "`)
	case n.Kind != yaml.SequenceNode:
		return mismatch("a list", n)
	}
	list := reflect.MakeSlice(v.Type(), 0, len(items))
	for i, item := range items {
		itemPath := fmt.Sprintf("%s[%d]", path, i)
		d.enter(path, itemPath, item)
		if isNull(item) {
			d.reject(itemPath, errors.New("this item is empty; give it a value or remove it"))
		}
		// A faulty item keeps its place, so that the paths of later ones stay right.
		value := d.fresh(v.Type().Elem())
		d.value(itemPath, item, value)
		list = reflect.Append(list, value)
	}
	v.Set(list)
	return nil
}

// freeType is the type that a value takes when nothing says what it should be.
func freeType(n *yaml.Node) reflect.Type {
	switch {
	case n.Kind == yaml.MappingNode:
		return reflect.TypeFor[map[string]any]()
	case n.Kind == yaml.SequenceNode:
		return reflect.TypeFor[[]any]()
	case n.Tag == "!!bool":
		return reflect.TypeFor[bool]()
	case n.Tag == "!!int", n.Tag == "!!float":
		return reflect.TypeFor[float64]()
	}
	return reflect.TypeFor[string]()
}

func mismatch(want string, n *yaml.Node) error {
	switch {
	case n.Kind == yaml.MappingNode:
		return fmt.Errorf("expected %s, found a mapping", want)
	case n.Kind == yaml.SequenceNode:
		return fmt.Errorf("expected %s, found a list", want)
	case n.Style == 0 && strings.ContainsAny(n.Value, ":="):
		return fmt.Errorf(`expected %s, found %s; write "key: value", with a space after the colon`,
			want, quote(n.Value))
	}
	return fmt.Errorf("expected %s, found %s", want, quote(n.Value))
}

func isText(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}
