// Package wire holds the generated policy protocol, and what both of its ends share.
package wire

//go:generate protoc -I ../.. --go_out=. --go_opt=paths=source_relative --go-grpc_out=. --go-grpc_opt=paths=source_relative policy.proto

import (
	"context"
	"time"

	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"github.com/weir-sidecar/weir/instrumentation"
)

const (
	// Version is the protocol's. It changes only if a message must change meaning.
	Version = 1
	// PluginName is the name under which a subprocess offers its policy.
	PluginName = "policy"
	// MaxSnapshot bounds a message to a policy, in bytes.
	MaxSnapshot = 256 << 20
	// MaxReply bounds a message from a policy, in bytes.
	MaxReply = 32 << 20
	// Window is that of flow control, in bytes. Unless it is fixed, gRPC adds a
	// round trip to each call to estimate it.
	Window = 4 << 20
	// BuiltinVariable names the built-in policy that a copy of the host should serve.
	BuiltinVariable = "WEIR_BUILTIN_POLICY"
)

// Handshake lets a policy tell that a sidecar started it.
func Handshake() plugin.HandshakeConfig {
	return plugin.HandshakeConfig{MagicCookieKey: "WEIR_PLUGIN", MagicCookieValue: "policy"}
}

// Plugins returns the protocol versions on offer. The host passes a nil server.
func Plugins(server PolicyServer) map[int]plugin.PluginSet {
	return map[int]plugin.PluginSet{Version: {PluginName: &grpcPlugin{server: server}}}
}

type grpcPlugin struct {
	plugin.NetRPCUnsupportedPlugin
	server PolicyServer
}

func (p *grpcPlugin) GRPCServer(_ *plugin.GRPCBroker, s *grpc.Server) error {
	RegisterPolicyServer(s, p.server)
	return nil
}

func (*grpcPlugin) GRPCClient(_ context.Context, _ *plugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	return NewPolicyClient(conn), nil
}

// Each converts a list, keeping an empty one nil.
func Each[A, B any](list []A, convert func(A) B) []B {
	if len(list) == 0 {
		return nil
	}
	out := make([]B, len(list))
	for i, item := range list {
		out[i] = convert(item)
	}
	return out
}

// Strings converts between lists of string types.
func Strings[B, A ~string](list []A) []B {
	return Each(list, func(s A) B { return B(s) })
}

// EncodeFloat returns nil for an unknown figure.
func EncodeFloat(m instrumentation.Maybe[float64]) *float64 {
	if value, ok := m.Get(); ok {
		return &value
	}
	return nil
}

// DecodeFloat reverses EncodeFloat.
func DecodeFloat(p *float64) instrumentation.Maybe[float64] {
	if p == nil {
		return instrumentation.Maybe[float64]{}
	}
	return instrumentation.Known(*p)
}

// EncodeInt returns nil for an unknown figure.
func EncodeInt[T int | time.Duration](m instrumentation.Maybe[T]) *int64 {
	if value, ok := m.Get(); ok {
		return new(int64(value))
	}
	return nil
}

// DecodeInt reverses EncodeInt.
func DecodeInt[T int | time.Duration](p *int64) instrumentation.Maybe[T] {
	if p == nil {
		return instrumentation.Maybe[T]{}
	}
	return instrumentation.Known(T(*p))
}
