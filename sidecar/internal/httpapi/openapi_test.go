package httpapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3gen"

	"github.com/weir-sidecar/weir/sidecar/api"
)

var rewrite = flag.Bool("rewrite", false, "write openapi.json anew")

func TestTheAPIsDescriptionIsThatOfItsRoutes(t *testing.T) {
	document, err := describeRoutes(routes())
	want, encodeErr := json.MarshalIndent(document, "", " ")
	if err = errors.Join(err, encodeErr); err != nil {
		t.Fatal(err)
	}
	want = append(want, '\n')
	switch {
	case *rewrite:
		if err := os.WriteFile("openapi.json", want, 0o600); err != nil {
			t.Fatal(err)
		}
	case !bytes.Equal(want, description):
		t.Error("openapi.json is out of date: run go generate in this folder")
	}
}

type object = map[string]any

// describeRoutes returns an OpenAPI document, from their Go types.
func describeRoutes(all []route) (_ map[string]any, err error) {
	schemas, paths := openapi3.Schemas{}, object{}
	content := func(mediaType string, t reflect.Type) object {
		schema, failure := schemaOf(t, schemas)
		err = errors.Join(err, failure)
		return object{cmp.Or(mediaType, "application/json"): object{"schema": schema}}
	}
	for _, o := range all {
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
		if o.needs == anyone {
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
			"schemas":         schemas,
			"securitySchemes": object{"token": object{"type": "http", "scheme": "bearer"}},
		},
	}, err
}

// schemaOf adds each struct that it meets to schemas, under its Go name.
func schemaOf(t reflect.Type, schemas openapi3.Schemas) (*openapi3.SchemaRef, error) {
	byName := openapi3gen.ExportComponentSchemasOptions{ExportComponentSchemas: true, ExportTopLevelSchema: true}
	return openapi3gen.NewSchemaRefForValue(reflect.Zero(t).Interface(), schemas,
		openapi3gen.CreateComponentSchemas(byName), openapi3gen.SchemaCustomizer(customize))
}

// customize adds what the generator leaves out: where null is allowed, and which keys are required.
func customize(_ string, t reflect.Type, _ reflect.StructTag, schema *openapi3.Schema) error {
	switch {
	case strings.HasPrefix(t.Name(), "Maybe["):
		get, _ := t.MethodByName("Get")
		value, err := openapi3gen.NewSchemaRefForValue(reflect.Zero(get.Type.Out(0)).Interface(), nil)
		if err != nil {
			return err
		}
		*schema = *value.Value.WithNullable()
	case t.Kind() == reflect.Interface:
		schema.Nullable = true
	case t == reflect.TypeFor[json.RawMessage]():
		*schema = *openapi3.NewObjectSchema()
	case t.Kind() == reflect.Struct && t != reflect.TypeFor[time.Time]():
		customizeStruct(t, schema)
	}
	return nil
}

func customizeStruct(t reflect.Type, schema *openapi3.Schema) {
	if schema.Properties == nil {
		// The generator would refer to an empty struct without defining it.
		*schema = *openapi3.NewObjectSchema()
	}
	for _, field := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		property := schema.Properties[name]
		if property == nil {
			continue
		}
		if options == "" {
			schema.Required = append(schema.Required, name)
		}
		// OpenAPI 3.0 ignores "nullable" beside a reference.
		if field.Type.Kind() == reflect.Pointer && strings.HasPrefix(property.Ref, "#") {
			schema.WithProperty(name, &openapi3.Schema{Nullable: true, AllOf: openapi3.SchemaRefs{property}})
		}
	}
}
