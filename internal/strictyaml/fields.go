package strictyaml

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

type field struct {
	key   string
	index []int
	typ   reflect.Type
}

func fieldsOf(t reflect.Type) []field {
	var fields []field
	for f := range t.Fields() {
		key, _, _ := strings.Cut(f.Tag.Get("yaml"), ",")
		switch {
		case key == "" && f.Anonymous && f.Type.Kind() == reflect.Struct:
			for _, inner := range fieldsOf(f.Type) {
				inner.index = slices.Concat(f.Index, inner.index)
				fields = append(fields, inner)
			}
		case key != "" && key != "-" && f.IsExported():
			fields = append(fields, field{key: key, index: f.Index, typ: f.Type})
		}
	}
	return fields
}

func keysOf(fields []field) []string {
	keys := make([]string, len(fields))
	for i, f := range fields {
		keys[i] = f.key
	}
	return keys
}

// unknownKey reports a key with the likeliest repair: another level or another spelling.
func (d *decoder) unknownKey(parent string, p pair, valid []string) {
	if d.homes == nil {
		d.homes = map[string][]string{}
		findHomes(d.homes, d.root, "", nil)
	}
	advice := "the keys here are " + strings.Join(valid, ", ")
	if homes := d.homes[p.key]; homes != nil {
		advice = "it belongs " + describeHomes(homes)
		d.excuseMoved(parent, p.key, homes)
	} else if near, ok := Nearest(p.key, valid); ok {
		advice = fmt.Sprintf("did you mean %q?", near)
		d.excuse(join(parent, near))
	} else if near, ok := Nearest(p.key, slices.Sorted(maps.Keys(d.homes))); ok {
		advice = fmt.Sprintf("did you mean %q, which belongs %s?", near, describeHomes(d.homes[near]))
	}
	d.reject(p.path, fmt.Errorf("unknown key; %s", advice))
}

// excuse keeps the key that was meant from being reported as missing too.
func (d *decoder) excuse(path string) {
	if p := d.at(path); !p.set {
		p.unread = true
		p.mark()
	}
}

// excuseMoved excuses the places of a misplaced key, where those are not in a list.
func (d *decoder) excuseMoved(parent, key string, homes []string) {
	for _, home := range homes {
		if home != parent && !strings.ContainsAny(home, "[*") {
			d.excuse(join(home, key))
		}
	}
}

// findHomes lists, for every key of a type, the paths of the mappings that take it.
func findHomes(homes map[string][]string, t reflect.Type, path string, above []reflect.Type) {
	if isScalar(t) || slices.Contains(above, t) {
		return
	}
	above = append(above, t)
	switch t.Kind() {
	case reflect.Pointer:
		findHomes(homes, t.Elem(), path, above)
	case reflect.Slice:
		findHomes(homes, t.Elem(), path+"[]", above)
	case reflect.Map:
		findHomes(homes, t.Elem(), join(path, "*"), above)
	case reflect.Struct:
		for _, f := range fieldsOf(t) {
			homes[f.key] = append(homes[f.key], path)
			findHomes(homes, f.typ, join(path, f.key), above)
		}
	}
}

func describeHomes(homes []string) string {
	phrases := make([]string, len(homes))
	for i, home := range homes {
		phrases[i] = "under " + home
		if home == "" {
			phrases[i] = "at the top level"
		}
	}
	return strings.Join(phrases, " or ")
}
