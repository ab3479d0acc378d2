package config

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

const (
	defaultFloor = 0.05
	maxClasses   = 16
)

// Class ranks a topology against the others.
type Class string

// The classes that need not be defined, from the most important.
const (
	gold   Class = "gold"
	silver Class = "silver"
	bronze Class = "bronze"
)

// ClassTerms define a class. Where they change one of the usual three, a zero field keeps its value.
type ClassTerms struct {
	// Share of the tuples must finish within Delay, the wait at the source included.
	Delay  time.Duration `yaml:"delay"`
	Share  float64       `yaml:"share"`
	Weight float64       `yaml:"weight"`
	// Floor is the share of a node's cores that the class keeps. Nil means a twentieth.
	Floor *float64 `yaml:"floor"`
}

func defaultTerms(name Class) ClassTerms {
	switch name {
	case gold:
		return ClassTerms{Delay: 3 * time.Second, Share: 0.99, Weight: 3}
	case silver:
		return ClassTerms{Delay: 4 * time.Second, Share: 0.9, Weight: 2}
	case bronze:
		return ClassTerms{Delay: 7 * time.Second, Share: 0.8, Weight: 1}
	}
	return ClassTerms{}
}

// ClassOf returns a class as a snapshot carries it, which is zero for an empty name.
func (c *Config) ClassOf(name Class) instrumentation.Class {
	if name == "" {
		return instrumentation.Class{}
	}
	own, standard := c.Classes[string(name)], defaultTerms(name)
	class := instrumentation.Class{
		Name:   string(name),
		Delay:  cmp.Or(own.Delay, standard.Delay),
		Share:  cmp.Or(own.Share, standard.Share),
		Weight: cmp.Or(own.Weight, standard.Weight),
		Floor:  defaultFloor,
	}
	if own.Floor != nil {
		class.Floor = *own.Floor
	}
	return class
}

func (c *Config) classNames() []string {
	names := []string{string(gold), string(silver), string(bronze)}
	for _, name := range slices.Sorted(maps.Keys(c.Classes)) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func validateClasses(v validator, c *Config) {
	if len(c.Classes) > maxClasses {
		v.Faultf("classes", "%d are over the limit of %d", len(c.Classes), maxClasses)
		return
	}
	var floors float64
	for _, name := range c.classNames() {
		own, class := c.Classes[name], c.ClassOf(Class(name))
		require := func(valid, zero bool, key, want string) {
			key = "classes." + name + "." + key
			if !v.Faulty(key) && (!valid || zero && v.Has(key)) {
				v.Faultf(key, "must be %s", want)
			}
		}
		require(class.Delay > 0 && class.Delay <= 24*time.Hour, own.Delay == 0, "delay", "above 0s and at most 24h")
		require(class.Share > 0 && class.Share < 1, own.Share == 0, "share", "above 0 and below 1, such as 0.99")
		require(class.Weight > 0 && class.Weight <= 1000, own.Weight == 0, "weight", "above 0 and at most 1000")
		require(class.Floor >= 0 && class.Floor <= 1, false, "floor", "from 0 to 1")
		floors += class.Floor
	}
	if floors > 1+1e-9 && !v.Faulty("classes") {
		v.Faultf("classes", "their floors add up to %.3g of a node, which is more than all of it", floors)
	}
}
