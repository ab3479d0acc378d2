package wire

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/weir-sidecar/weir/instrumentation"
)

// Executors make up most of a snapshot, so they are encoded and decoded by hand, with no generated message
// in between. BenchmarkSnapshot measures the gain. One round trip of 1,000 topologies, on an AMD EPYC:
//
//	this file        73 ms of CPU    250,000 allocations   41 MB
//	vtprotobuf      106 ms of CPU  1,120,000 allocations   65 MB
//	protoc-gen-go   132 ms of CPU  1,120,000 allocations   65 MB
//
// Every cycle waits for that round trip. A test checks the field numbers against policy.proto.
const (
	topologiesField, componentsField, executorsField = 2, 5, 4
	// more marks each byte of a varint but its last.
	continuationBit  = 0x80
	lastReadingField = 21
)

// figuresOf returns a reading's optional doubles, by their fields' numbers.
func figuresOf(r *instrumentation.Reading) [lastReadingField + 1]*instrumentation.Maybe[float64] {
	return [...]*instrumentation.Maybe[float64]{
		4: &r.Useful, 5: &r.Idle, 6: &r.Blocked, 7: &r.AtPendingLimit, 8: &r.CPU, 9: &r.PollingCPU, 10: &r.Throttled,
		16: &r.Queue, 17: &r.ServiceSpread, 18: &r.ArrivalSpread, 20: &r.Blocking, 21: &r.SourceWait,
	}
}

type writer struct {
	data []byte
	err  error
}

func (w *writer) fieldsOf(message proto.Message) {
	var err error
	w.data, err = proto.MarshalOptions{}.MarshalAppend(w.data, message)
	w.err = cmp.Or(w.err, err)
}

// begin reserves four bytes for a message's length. end fills them in, as a padded varint.
func (w *writer) begin(field protowire.Number) (start int) {
	w.data = append(protowire.AppendTag(w.data, field, protowire.BytesType), 0, 0, 0, 0)
	return len(w.data)
}

func (w *writer) end(start int) {
	n := len(w.data) - start
	copy(w.data[start-4:],
		[]byte{byte(n) | continuationBit, byte(n>>7) | continuationBit, byte(n>>14) | continuationBit, byte(n >> 21)})
}

func (w *writer) varint(field protowire.Number, value int64) {
	w.data = protowire.AppendVarint(protowire.AppendTag(w.data, field, protowire.VarintType), uint64(value))
}

func (w *writer) double(field protowire.Number, value float64) {
	w.data = protowire.AppendFixed64(protowire.AppendTag(w.data, field, protowire.Fixed64Type), math.Float64bits(value))
}

func (w *writer) text(field protowire.Number, value string) {
	if value != "" {
		w.data = protowire.AppendString(protowire.AppendTag(w.data, field, protowire.BytesType), Text(value))
	}
}

func (w *writer) executor(e *instrumentation.Executor) {
	defer w.end(w.begin(executorsField))
	w.varint(1, int64(e.FirstTask))
	w.varint(2, int64(e.LastTask))
	w.text(3, e.Worker)
	if uptime, known := e.Uptime.Get(); known {
		w.varint(4, int64(uptime))
	}
	if e.Reading != nil {
		w.reading(e.Reading)
	}
	if e.Parked {
		w.varint(7, 1)
	}
	if e.Realtime != nil {
		w.fieldsOf(&Executor{Realtime: encodeRealtime(e.Realtime)})
	}
}

func (w *writer) reading(r *instrumentation.Reading) {
	defer w.end(w.begin(5))
	w.text(1, string(r.Origin))
	w.varint(2, int64(r.Window))
	w.varint(3, int64(r.Age))
	for field, figure := range figuresOf(r) {
		if figure == nil {
			continue
		}
		if value, known := figure.Get(); known {
			w.double(protowire.Number(field), value)
		}
	}
	w.flows(11, r.In)
	w.flows(12, r.Out)
	tasks := w.begin(13)
	for _, rate := range r.TaskIn {
		w.data = protowire.AppendFixed64(w.data, math.Float64bits(rate))
	}
	w.end(tasks)
	w.double(14, r.Acked)
	w.double(15, r.Failed)
	if id, known := r.ThreadID.Get(); known {
		w.varint(19, int64(id))
	}
}

func (w *writer) flows(field protowire.Number, flows []instrumentation.Flow) {
	for _, f := range flows {
		start := w.begin(field)
		w.text(1, f.Component)
		w.text(2, f.Stream)
		w.double(3, f.Rate)
		if f.Control {
			w.varint(4, 1)
		}
		w.end(start)
	}
}

type reader struct {
	// names interns the strings.
	names map[string]string
	// These are scratch buffers.
	rest    []byte
	in, out []instrumentation.Flow
	err     error
}

// field is one of a message's. It has bits, or else a body.
type field struct {
	number protowire.Number
	bits   uint64
	body   []byte
}

func (f *field) double() float64 { return math.Float64frombits(f.bits) }

// next takes a field off a message, unless that has ended.
func (r *reader) next(message *[]byte, f *field) bool {
	if len(*message) == 0 {
		return false
	}
	// Most fields have a tag of one byte, and are a double or a short string.
	if m, number := *message, protowire.Number((*message)[0]>>3); m[0] < continuationBit && len(m) > 8 {
		switch kind := protowire.Type(m[0] & 7); {
		case kind == protowire.Fixed64Type:
			f.number, f.bits, *message = number, binary.LittleEndian.Uint64(m[1:]), m[9:]
			return true
		case kind == protowire.BytesType && m[1] < continuationBit && int(m[1]) <= len(m)-2:
			f.number, f.body, *message = number, m[2:2+m[1]], m[2+m[1]:]
			return true
		}
	}
	number, kind, tag := protowire.ConsumeTag(*message)
	value, size := (*message)[max(tag, 0):], -1
	*f = (field{number: number})
	switch {
	case tag < 0:
	case kind == protowire.VarintType:
		f.bits, size = protowire.ConsumeVarint(value)
	case kind == protowire.Fixed64Type:
		f.bits, size = protowire.ConsumeFixed64(value)
	case kind == protowire.BytesType:
		f.body, size = protowire.ConsumeBytes(value)
	default:
		size = protowire.ConsumeFieldValue(number, kind, value)
	}
	if size < 0 {
		r.err = errors.New("the snapshot is not well formed")
		return false
	}
	*message = value[size:]
	return true
}

// unmarshalExcept decodes a message without one of its repeated fields, and returns that one's values.
func (r *reader) unmarshalExcept(data []byte, number protowire.Number, into proto.Message) (values [][]byte) {
	r.rest = r.rest[:0]
	for before, f := data, (field{}); r.next(&data, &f); before = data {
		if f.number == number {
			values = append(values, f.body)
		} else {
			r.rest = append(r.rest, before[:len(before)-len(data)]...)
		}
	}
	r.err = cmp.Or(r.err, proto.Unmarshal(r.rest, into))
	return values
}

func (r *reader) text(f *field) string {
	name, known := r.names[string(f.body)]
	if !known {
		name = string(f.body)
		r.names[name] = name
	}
	return name
}

func (r *reader) executor(data []byte) (e instrumentation.Executor) {
	var f field
	for r.next(&data, &f) {
		switch f.number {
		case 1:
			e.FirstTask = int(f.bits)
		case 2:
			e.LastTask = int(f.bits)
		case 3:
			e.Worker = r.text(&f)
		case 4:
			e.Uptime = instrumentation.Known(time.Duration(f.bits))
		case 5:
			e.Reading = r.reading(f.body)
		case 6:
			realtime := &Realtime{}
			r.err = cmp.Or(r.err, proto.Unmarshal(f.body, realtime))
			e.Realtime = decodeRealtime(realtime)
		case 7:
			e.Parked = f.bits != 0
		}
	}
	return e
}

func (r *reader) reading(data []byte) *instrumentation.Reading {
	out, f := &instrumentation.Reading{}, field{}
	r.in, r.out = r.in[:0], r.out[:0]
	for figures := figuresOf(out); r.next(&data, &f); {
		switch f.number {
		case 1:
			out.Origin = instrumentation.Origin(r.text(&f))
		case 2:
			out.Window = time.Duration(f.bits)
		case 3:
			out.Age = time.Duration(f.bits)
		case 11:
			r.in = append(r.in, r.flow(f.body))
		case 12:
			r.out = append(r.out, r.flow(f.body))
		case 13:
			out.TaskIn = slices.Grow(out.TaskIn, len(f.body)/8)
			for rest := f.body; len(rest) >= 8; rest = rest[8:] {
				out.TaskIn = append(out.TaskIn, math.Float64frombits(binary.LittleEndian.Uint64(rest)))
			}
		case 14:
			out.Acked = f.double()
		case 15:
			out.Failed = f.double()
		case 19:
			out.ThreadID = instrumentation.Known(int(f.bits))
		default:
			if f.number <= lastReadingField && figures[f.number] != nil {
				*figures[f.number] = instrumentation.Known(f.double())
			}
		}
	}
	out.In = append(out.In, r.in...)
	out.Out = append(out.Out, r.out...)
	return out
}

func (r *reader) flow(data []byte) (flow instrumentation.Flow) {
	var f field
	for r.next(&data, &f) {
		switch f.number {
		case 1:
			flow.Component = r.text(&f)
		case 2:
			flow.Stream = r.text(&f)
		case 3:
			flow.Rate = f.double()
		case 4:
			flow.Control = f.bits != 0
		}
	}
	return flow
}
