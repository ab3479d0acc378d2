package setup

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// wrapper is a class of Weir's that takes a setting over, and calls the class that was there.
// The former class stays in the file under a renamed key, from which an undo restores it.
type wrapper struct{ key, class string }

var (
	validator = wrapper{"nimbus.topology.validator", "weir.storm.Installer"}
	scheduler = wrapper{"storm.scheduler", "weir.scheduler.PinningScheduler"}
)

const remark = ` # "weir setup storm --undo" takes this out`

func (w wrapper) delegateKey() string { return "weir.delegate." + w.key }

const undoByHand = `take out Weir's classes yourself, and "weir.delegate." from the keys that begin with it`

func (w wrapper) byHand() string {
	return fmt.Sprintf(
		"use --jar-only, and set %s to %s yourself, moving any class that it has now to %s",
		w.key,
		w.class,
		w.delegateKey(),
	)
}

func (w wrapper) install(d document) (document, error) {
	present := d.value(w.key)
	if present == w.class {
		return d, nil
	} else if line := d.merged(w.key); line > 0 && len(d.all(w.key)) == 0 {
		return d, fmt.Errorf(
			`line %d sets %s through "<<"; move it to the top level, so that Weir can keep it`,
			line,
			w.key,
		)
	} else if earlier := d.all(w.delegateKey()); len(earlier) > 0 && len(d.all(w.key)) > 0 {
		return d, fmt.Errorf(
			"%s is %q, and line %d names another for Weir to call; remove the one that is not wanted",
			w.key,
			present,
			earlier[0].key.Line,
		)
	} else if w == scheduler && strings.HasSuffix(present+d.value(w.delegateKey()), "ResourceAwareScheduler") {
		return d, errors.New(
			"its scheduler is the resource-aware one, over which Weir's places nothing; leave out --scheduler",
		)
	}
	moved := d.without(w.key, w.class).renamed(w.key, w.delegateKey())
	// A key cannot be appended after the end marker "...".
	places := []int{len(d.lines)}
	if len(d.entries) > 0 {
		places = append(places, d.entries[0].key.Line-1)
	}
	if last := len(d.lines) - 1; last >= 0 && !lineBreak.MatchString(d.lines[last]) {
		// Without a final line break, text that is appended later would become part of Weir's comment.
		places = slices.Concat(places[1:], []int{last, last + 1})
	}
	for _, index := range places {
		after, err := parse(moved.with(index, w.key+": "+w.class+remark).String())
		if err == nil && w.changesNothingElse(d, after) && after.value(w.key) == w.class &&
			(present == "" || after.value(w.delegateKey()) == present) {
			return after, nil
		}
	}
	return d, fmt.Errorf("%s cannot be set without changing what else it says; %s", w.key, w.byHand())
}

func (w wrapper) remove(d document) (document, error) {
	edited, delegate := d.without(w.key, w.class), ""
	// Otherwise someone has chosen another class since, and that stands.
	if d.value(w.key) == w.class || len(d.all(w.key)) == 0 && d.merged(w.key) == 0 {
		edited, delegate = edited.renamed(w.delegateKey(), w.key), d.value(w.delegateKey())
	}
	after, err := parse(edited.String())
	if err != nil || !w.changesNothingElse(d, after) || after.value(w.key) == w.class ||
		delegate != "" && after.value(w.key) != delegate {
		return d, fmt.Errorf("%s cannot be given back without changing what else it says; %s", w.key, undoByHand)
	}
	return after, nil
}

func (w wrapper) changesNothingElse(before, after document) bool {
	return before.agrees(after, w.key, w.delegateKey())
}
