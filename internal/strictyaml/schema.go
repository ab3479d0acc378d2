package strictyaml

import (
	"fmt"
	"reflect"
	"time"
)

// Schema is a JSON Schema, ready for encoding/json.
type Schema map[string]any

const durationPattern = `^[-+]?(0|([0-9_]*\.?[0-9_]+(ns|us|µs|ms|s|m|h))+)$`

// SchemaOf describes the files that decode into a struct: their keys, types and choices.
// Numbers and booleans must have their usual spellings there, although [Decode] takes more.
func SchemaOf[File any](title string, required ...string) Schema {
	return SchemaOfType(reflect.TypeFor[File](), title, required...)
}

// SchemaOfType is [SchemaOf] for a struct type that is made at run time.
func SchemaOfType(file reflect.Type, title string, required ...string) Schema {
	s := schemaOf(file)
	s["$schema"], s["title"], s["type"] = "http://json-schema.org/draft-07/schema#", title, "object"
	s["patternProperties"] = Schema{"^x-": true}
	if len(required) > 0 {
		s["required"] = required
	}
	return s
}

func schemaOf(t reflect.Type) Schema {
	switch {
	case t.Kind() == reflect.Pointer:
		return schemaOf(t.Elem())
	case isScalar(t):
		return scalarSchema(t)
	case t.Kind() == reflect.Struct:
		properties := Schema{}
		for _, f := range fieldsOf(t) {
			properties[f.key] = schemaOf(f.typ)
		}
		return Schema{"type": orEmpty("object"), "properties": properties, "additionalProperties": false}
	case t.Kind() == reflect.Map:
		s := Schema{"type": orEmpty("object"), "additionalProperties": schemaOf(t.Elem())}
		if t.Key() == reflect.TypeFor[time.Duration]() {
			s["propertyNames"] = Schema{"pattern": durationPattern}
		}
		return s
	case t.Kind() == reflect.Slice:
		item := schemaOf(t.Elem())
		list := Schema{"type": orEmpty("array"), "items": item}
		if isScalar(t.Elem()) {
			return Schema{"anyOf": []Schema{list, item}}
		}
		return list
	case t.Kind() == reflect.Interface:
		return Schema{}
	}
	panic(fmt.Sprintf("a %s cannot be read from YAML", t))
}

func scalarSchema(t reflect.Type) Schema {
	if enum, ok := reflect.New(t).Interface().(Enum); ok {
		var choices []any
		for _, choice := range enum.Choices() {
			choices = append(choices, choice)
		}
		return Schema{"enum": append(choices, nil)}
	}
	switch zero := reflect.Zero(t); {
	case isText(t), t.Kind() == reflect.String:
		// A name such as 1000 needs no quotes.
		return Schema{"type": orEmpty("string", "number", "boolean")}
	case t == reflect.TypeFor[time.Duration]():
		// Only zero needs no unit.
		return Schema{
			"description": scalarName(t),
			"type":        orEmpty("string", "integer"),
			"pattern":     durationPattern,
			"minimum":     0,
			"maximum":     0,
		}
	case t.Kind() == reflect.Bool:
		return Schema{"type": orEmpty("boolean")}
	case zero.CanFloat():
		return Schema{"type": orEmpty("number")}
	}
	return Schema{"type": orEmpty("integer")}
}

// orEmpty allows a key without a value, which counts as left out.
func orEmpty(types ...string) []string { return append(types, "null") }
