package strictyaml

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Document is a decoded file: where its keys are, and the faults found so far. The
// zero Document has no file, and collects the faults of values that were built in code.
type Document struct {
	file   string
	places map[string]*place
	faults []Fault
	// reported keeps a fault under an anchor from being repeated for each alias.
	reported map[report]bool
}

type report struct {
	node    *yaml.Node
	message string
}

// place is a key or a list item, whether or not the file has it.
type place struct {
	parent *place
	node   *yaml.Node // nil if the file lacks the key
	set    bool       // it has a value
	faulty bool
	below  bool // something beneath it is faulty
	unread bool // its value was not decoded, so nothing beneath it can be judged
}

func (p *place) line() int {
	for ; p != nil; p = p.parent {
		if p.node != nil {
			return p.node.Line
		}
	}
	return 0
}

// Has reports whether the file gives the key a value, valid or not.
func (d *Document) Has(path string) bool {
	p := d.places[path]
	return p != nil && p.set
}

// Mentions reports whether the file has the key, even without a value.
func (d *Document) Mentions(path string) bool {
	p := d.places[path]
	return p != nil && p.node != nil
}

// Faulty reports whether the key or anything beneath it has a fault, or lies in a value
// that could not be decoded. A check that compares several keys asks this first.
func (d *Document) Faulty(path string) bool {
	p := d.at(path)
	return p.below || p.covered()
}

func (p *place) covered() bool {
	if p.faulty {
		return true
	}
	for ; p != nil; p = p.parent {
		if p.unread {
			return true
		}
	}
	return false
}

// Faultf adds a fault at the key's line, or at its nearest parent's if the file lacks
// the key. It adds nothing if the key already has a fault, was misspelled, or lies in a
// value that could not be decoded: one mistake is reported once.
func (d *Document) Faultf(path, format string, args ...any) {
	p := d.at(path)
	if p.covered() {
		return
	}
	p.mark()
	f := d.Notef(path, format, args...)
	if p.node != nil {
		key := report{p.node, f.Message}
		if d.reported[key] {
			return
		}
		d.reported[key] = true
	}
	d.faults = append(d.faults, f)
}

func (p *place) mark() {
	p.faulty = true
	for p = p.parent; p != nil; p = p.parent {
		p.below = true
	}
}

// Notef places a message at the key's line without adding it to the faults, for warnings.
func (d *Document) Notef(path, format string, args ...any) Fault {
	return Fault{File: d.file, Line: d.at(path).line(), Path: path, Message: fmt.Sprintf(format, args...)}
}

// Err returns an [*Error] with all the faults, or nil if there are none.
func (d *Document) Err() error {
	if len(d.faults) == 0 {
		return nil
	}
	faults := slices.Clone(d.faults)
	slices.SortStableFunc(faults, func(a, b Fault) int { return cmp.Compare(a.Line, b.Line) })
	return &Error{Faults: faults}
}

// at finds a place, making one for a key that the file lacks.
func (d *Document) at(path string) *place {
	if p := d.places[path]; p != nil {
		return p
	}
	if d.places == nil {
		d.places = map[string]*place{}
	}
	p := &place{}
	if path != "" {
		p.parent = d.at(path[:max(0, strings.LastIndexAny(path, ".["))])
	}
	d.places[path] = p
	return p
}

// enter records a key of the file. The parent is given because a key may hold dots.
func (d *Document) enter(parent, path string, node *yaml.Node) {
	d.places[path] = &place{parent: d.at(parent), node: node}
}

func join(parent, key string) string {
	if key == "" {
		key = `""`
	}
	if parent == "" {
		return key
	}
	return parent + "." + key
}
