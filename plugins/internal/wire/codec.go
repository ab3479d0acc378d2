package wire

import (
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
)

// Codec is gRPC's own, except that a snapshot stays as [EncodeSnapshot] made it and [DecodeSnapshot] takes it.
func Codec() encoding.CodecV2 { return codec{encoding.GetCodecV2(proto.Name)} }

type codec struct{ encoding.CodecV2 }

func (c codec) Marshal(message any) (mem.BufferSlice, error) {
	if carrier, ok := message.(*Snapshot); ok {
		return mem.BufferSlice{mem.SliceBuffer(carrier.unknownFields)}, nil
	}
	return c.CodecV2.Marshal(message)
}

func (c codec) Unmarshal(data mem.BufferSlice, message any) error {
	if carrier, ok := message.(*Snapshot); ok {
		carrier.unknownFields = data.Materialize()
		return nil
	}
	return c.CodecV2.Unmarshal(data, message)
}
