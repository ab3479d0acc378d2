package config

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/weir-sidecar/weir/internal/strictyaml"
	"github.com/weir-sidecar/weir/plugins/engine"
)

// Schema returns the JSON Schema of the files that [Load] reads with these drivers.
func Schema(drivers []engine.Driver) map[string]any {
	return strictyaml.SchemaOfType(fileType(drivers), "Weir's configuration", "engine")
}

// fileType is Config, but with a struct for Engine that has one optional key for each driver.
// The schema and the decoder's hints for misplaced keys thus cover the drivers' keys too.
func fileType(drivers []engine.Driver) reflect.Type {
	var engines []reflect.StructField
	for i, driver := range drivers {
		engines = append(engines, reflect.StructField{
			Name: fmt.Sprint("Driver", i),
			Type: reflect.TypeOf(driver.NewConfig()),
			Tag:  reflect.StructTag(fmt.Sprintf("yaml:%q", driver.Name())),
		})
	}
	fields := slices.Collect(reflect.TypeFor[Config]().Fields())
	for i := range fields {
		if fields[i].Name == "Engine" {
			fields[i].Type = reflect.StructOf(engines)
		}
	}
	return reflect.StructOf(fields)
}

// readFile decodes a file over c. It returns every engine that the file gives.
// The first becomes c.Engine.
func readFile(path string, drivers []engine.Driver, c *Config) (validator, []Engine, error) {
	defaults := []any{DefaultTopology(""), History{Scale: 1}}
	for _, driver := range drivers {
		defaults = append(defaults, reflect.ValueOf(driver.NewConfig()).Elem().Interface())
	}
	file, result := reflect.New(fileType(drivers)).Elem(), reflect.ValueOf(c).Elem()
	copyAllButEngine(file, result)
	doc, err := strictyaml.Read(path, file.Addr().Interface(), defaults...)
	if err != nil {
		return validator{}, nil, err
	}
	copyAllButEngine(result, file)

	var engines []Engine
	for i, driver := range drivers {
		if given := file.FieldByName("Engine").Field(i); !given.IsNil() {
			engines = append(engines, Engine{Name: driver.Name(), Config: given.Interface().(engine.Config)})
		}
	}
	if len(engines) > 0 {
		c.Engine = engines[0]
	}
	return validator{doc}, engines, nil
}

func copyAllButEngine(to, from reflect.Value) {
	for field := range to.Type().Fields() {
		if field.Name != "Engine" {
			to.FieldByIndex(field.Index).Set(from.FieldByIndex(field.Index))
		}
	}
}
