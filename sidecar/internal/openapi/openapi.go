// Package openapi describes routes from their Go types, so that the description cannot go stale.
package openapi

import (
	"cmp"
	"encoding/json"
	"reflect"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/sidecar/api"
)

// Operation is one route.
type Operation struct {
	Method, Path, Summary string
	// Request is nil for a route without a body.
	Request, Answer reflect.Type
	// MediaType is the answer's, if that is not JSON.
	MediaType string
	// ByTopology routes take the parameter "topology", and Open ones never need a token.
	ByTopology, Open bool
}

type object = map[string]any

// Describe returns an OpenAPI document.
func Describe(operations []Operation) map[string]any {
	s, paths := schemas{}, object{}
	for _, o := range operations {
		content := func(mediaType string, t reflect.Type) object {
			return object{cmp.Or(mediaType, "application/json"): object{"schema": s.of(t)}}
		}
		described := object{"summary": o.Summary, "responses": object{
			"200":     object{"description": "Done.", "content": content(o.MediaType, o.Answer)},
			"default": object{"description": "Not done.", "content": content("", reflect.TypeFor[api.Error]())},
		}}
		if o.Request != nil {
			described["requestBody"] = object{"required": true, "content": content("", o.Request)}
		}
		if o.ByTopology {
			described["parameters"] = []object{
				{"name": "topology", "in": "query", "required": true, "schema": object{"type": "string"}},
			}
		}
		if o.Open {
			described["security"] = []object{}
		}
		paths[o.Path] = object{strings.ToLower(o.Method): described}
	}
	return object{
		"openapi":  "3.0.3",
		"paths":    paths,
		"security": []object{{"token": []string{}}},
		"info": object{
			"title":   "Weir",
			"version": "1",
			"description": "Keys are only ever added. An unknown figure is null. " +
				"On loopback and without tenants, reads need no token.",
		},
		"components": object{
			"schemas":         s,
			"securitySchemes": object{"token": object{"type": "http", "scheme": "bearer"}},
		},
	}
}

// schemas collects those that have names.
type schemas map[string]any

func (s schemas) of(t reflect.Type) object {
	if get, isMaybe := t.MethodByName("Get"); isMaybe && strings.HasPrefix(t.Name(), "Maybe[") {
		return s.orNull(get.Type.Out(0))
	}
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[time.Time]():
		return object{"type": "string", "format": "date-time"}
	case t == reflect.TypeFor[json.RawMessage]():
		return object{"type": "object"}
	case kind == reflect.Pointer:
		return s.orNull(t.Elem())
	case kind == reflect.Slice:
		return object{"type": "array", "items": s.of(t.Elem())}
	case kind == reflect.Map:
		return object{"type": "object", "additionalProperties": s.of(t.Elem())}
	case kind == reflect.Struct:
		s[t.Name()] = s.ofStruct(t)
		return object{"$ref": "#/components/schemas/" + t.Name()}
	case kind == reflect.String:
		return object{"type": "string"}
	case kind == reflect.Bool:
		return object{"type": "boolean"}
	case kind == reflect.Float64:
		return object{"type": "number"}
	case kind == reflect.Interface:
		return object{"nullable": true}
	default:
		return object{"type": "integer"}
	}
}

func (s schemas) orNull(t reflect.Type) object {
	schema := s.of(t)
	if schema["$ref"] != nil {
		schema = object{"allOf": []object{schema}}
	}
	schema["nullable"] = true
	return schema
}

func (s schemas) ofStruct(t reflect.Type) object {
	properties, required := object{}, []string{}
	for _, field := range reflect.VisibleFields(t) {
		name, optional, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		if properties[name] = s.of(field.Type); optional == "" {
			required = append(required, name)
		}
	}
	schema := object{"type": "object", "properties": properties}
	if len(required) > 0 {
		schema["required"] = required
	}
	return schema
}
