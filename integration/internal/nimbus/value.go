package nimbus

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/thrift/lib/go/thrift"
)

// maxDepth is far beyond the nesting of any of Storm's types.
const maxDepth = 32

// value is a value of Thrift's binary protocol, read without a schema. Unlike the generated types, it
// keeps every field, so that what is written back is what was read, from any version of Storm.
type value struct {
	kind thrift.TType
	// number holds the bits of a boolean, an integer or a double.
	number int64
	text   []byte
	// items are a struct's fields, the elements of a list or a set, or a map's keys and values in turn.
	items []*value
	// ids are those of a struct's fields, and itemKinds those of a container's elements, or keys and values.
	ids       []int16
	itemKinds []thrift.TType
}

func textValue(text string) *value { return &value{kind: thrift.STRING, text: []byte(text)} }

func intValue(n int) *value { return &value{kind: thrift.I32, number: int64(n)} }

// structValue numbers its fields from 1.
func structValue(fields ...*value) *value {
	v := &value{kind: thrift.STRUCT}
	for i, f := range fields {
		v.setField(int16(i+1), f)
	}
	return v
}

// field returns nil unless v is a struct with such a field. v may be nil.
func (v *value) field(id int16, kind thrift.TType) *value {
	if v == nil {
		return nil
	}
	if i := slices.Index(v.ids, id); i >= 0 && v.items[i].kind == kind {
		return v.items[i]
	}
	return nil
}

func (v *value) setField(id int16, to *value) {
	if i := slices.Index(v.ids, id); i >= 0 {
		v.items[i] = to
		return
	}
	v.ids, v.items = append(v.ids, id), append(v.items, to)
}

// Read implements [thrift.TStruct].
func (v *value) Read(ctx context.Context, p thrift.TProtocol) error {
	*v = value{kind: thrift.STRUCT}
	return v.read(ctx, p, maxDepth)
}

func (v *value) read(ctx context.Context, p thrift.TProtocol, depthLeft int) (err error) {
	if depthLeft == 0 {
		return errors.New("it is nested too deeply")
	}
	var size int
	switch v.kind {
	case thrift.STRING:
		v.text, err = p.ReadBinary(ctx)
		return err
	case thrift.STRUCT:
		return v.readFields(ctx, p, depthLeft)
	case thrift.LIST, thrift.SET:
		v.itemKinds = make([]thrift.TType, 1)
		v.itemKinds[0], size, err = p.ReadListBegin(ctx)
	case thrift.MAP:
		v.itemKinds = make([]thrift.TType, 2)
		v.itemKinds[0], v.itemKinds[1], size, err = p.ReadMapBegin(ctx)
	default:
		v.number, err = readNumber(ctx, p, v.kind)
	}
	for i := 0; err == nil && i < size*len(v.itemKinds); i++ {
		item := &value{kind: v.itemKinds[i%len(v.itemKinds)]}
		v.items = append(v.items, item)
		err = item.read(ctx, p, depthLeft-1)
	}
	return err
}

func (v *value) readFields(ctx context.Context, p thrift.TProtocol, depthLeft int) error {
	for {
		_, kind, id, err := p.ReadFieldBegin(ctx)
		if err != nil || kind == thrift.STOP {
			return err
		}
		field := &value{kind: kind}
		if err := field.read(ctx, p, depthLeft-1); err != nil {
			return err
		}
		v.ids, v.items = append(v.ids, id), append(v.items, field)
	}
}

func readNumber(ctx context.Context, p thrift.TProtocol, kind thrift.TType) (int64, error) {
	switch kind {
	case thrift.BOOL, thrift.BYTE:
		n, err := p.ReadByte(ctx)
		return int64(n), err
	case thrift.I16:
		n, err := p.ReadI16(ctx)
		return int64(n), err
	case thrift.I32:
		n, err := p.ReadI32(ctx)
		return int64(n), err
	case thrift.I64, thrift.DOUBLE:
		return p.ReadI64(ctx)
	default:
		return 0, fmt.Errorf("it has a value of the unknown type %d", kind)
	}
}

// Write implements [thrift.TStruct].
func (v *value) Write(ctx context.Context, p thrift.TProtocol) (err error) {
	switch v.kind {
	case thrift.BOOL, thrift.BYTE:
		return p.WriteByte(ctx, int8(v.number))
	case thrift.I16:
		return p.WriteI16(ctx, int16(v.number))
	case thrift.I32:
		return p.WriteI32(ctx, int32(v.number))
	case thrift.I64, thrift.DOUBLE:
		return p.WriteI64(ctx, v.number)
	case thrift.STRING:
		return p.WriteBinary(ctx, v.text)
	case thrift.STRUCT:
		return v.writeFields(ctx, p)
	case thrift.MAP:
		err = p.WriteMapBegin(ctx, v.itemKinds[0], v.itemKinds[1], len(v.items)/2)
	default:
		err = p.WriteListBegin(ctx, v.itemKinds[0], len(v.items))
	}
	for i := 0; err == nil && i < len(v.items); i++ {
		err = v.items[i].Write(ctx, p)
	}
	return err
}

func (v *value) writeFields(ctx context.Context, p thrift.TProtocol) error {
	for i, field := range v.items {
		if err := p.WriteFieldBegin(ctx, "", field.kind, v.ids[i]); err != nil {
			return err
		}
		if err := field.Write(ctx, p); err != nil {
			return err
		}
	}
	return p.WriteFieldStop(ctx)
}
