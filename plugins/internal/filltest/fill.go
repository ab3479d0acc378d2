// Package filltest makes values in which every field is set, so that a round
// trip through the protocol fails for any field that it forgets or mixes up.
package filltest

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"

	"github.com/google/go-cmp/cmp"
)

// Full returns a T whose every figure and text is different, and the same on each call.
func Full[T any]() T {
	var value T
	var count counter
	count.fill(reflect.ValueOf(&value).Elem())
	return value
}

// Diff describes how two values differ, unexported fields included.
func Diff(want, got any) string {
	return cmp.Diff(want, got, cmp.Exporter(func(reflect.Type) bool { return true }))
}

type counter int64

func (c *counter) fill(v reflect.Value) {
	*c++
	n := int64(*c)
	switch target := v.Addr().Interface().(type) {
	case *time.Time:
		*target = time.Unix(n, n)
		return
	case *json.RawMessage:
		*target = fmt.Appendf(nil, `{"n":%d}`, n)
		return
	case *instrumentation.History: // Its fields are filled below.
	case json.Unmarshaler: // A Maybe, whose fields are hidden.
		if err := target.UnmarshalJSON(strconv.AppendInt(nil, n, 10)); err != nil {
			panic(err)
		}
		return
	}
	switch v.Kind() {
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int, reflect.Int64:
		v.SetInt(n)
	case reflect.Float64:
		v.SetFloat(float64(n) + 0.5)
	case reflect.String:
		v.SetString(fmt.Sprint("text ", n))
	case reflect.Interface:
		v.Set(reflect.ValueOf(float64(n)))
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		c.fill(v.Elem())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		c.fill(v.Index(0))
		c.fill(v.Index(1))
	case reflect.Map:
		key := reflect.New(v.Type().Key()).Elem()
		value := reflect.New(v.Type().Elem()).Elem()
		c.fill(key)
		c.fill(value)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case reflect.Struct:
		for i := range v.NumField() {
			c.fill(v.Field(i))
		}
	default:
		panic(fmt.Sprintf("cannot fill a %s", v.Type()))
	}
}
