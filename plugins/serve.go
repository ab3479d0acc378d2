package plugins

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"github.com/sourcegraph/conc/panics"
	"google.golang.org/grpc"

	"github.com/weir-sidecar/weir/plugins/internal/wire"
)

// Serve runs a policy for the sidecar that started this process, and returns
// when the sidecar is done with it. Call it from main, before anything prints
// to standard output. Started by hand, it says what it is and exits.
func Serve(policy Policy) {
	go exitWithParent(os.Getppid())
	plugin.Serve(&plugin.ServeConfig{
		HandshakeConfig:  wire.Handshake(),
		VersionedPlugins: wire.Plugins(&server{policy: policy}),
		Logger:           hclog.New(&hclog.LoggerOptions{Level: hclog.Warn, Output: os.Stderr}),
		GRPCServer: func(options []grpc.ServerOption) *grpc.Server {
			return grpc.NewServer(append(options,
				grpc.MaxRecvMsgSize(wire.MaxSnapshot), grpc.UnaryInterceptor(oneAtATime()),
				grpc.ForceServerCodecV2(wire.Codec()),
				grpc.StaticStreamWindowSize(wire.Window), grpc.StaticConnWindowSize(wire.Window),
				// A fixed pool of goroutines keeps its grown stacks. go-plugin's own streams occupy some of them.
				grpc.NumStreamWorkers(4),
			)...)
		},
	})
}

// exitWithParent covers what the kernel does not: other systems than Linux, and a
// policy that was started through a script.
func exitWithParent(parent int) {
	for range time.Tick(time.Second) {
		if os.Getppid() != parent {
			os.Exit(1)
		}
	}
}

// ServeBuiltin lets a program be its own policy subprocess. Call it first in
// main, and return at once if it reports true: then a sidecar had started this
// process to serve one of the given policies, and that is over.
func ServeBuiltin(policies ...Policy) bool {
	name := os.Getenv(wire.BuiltinVariable)
	if name == "" {
		return false
	}
	for _, policy := range policies {
		if policy.Describe().Name == name {
			Serve(policy)
			return true
		}
	}
	fmt.Fprintf(os.Stderr, "this program has no built-in policy %q\n", name)
	return true
}

// oneAtATime spares policies from locking: a call that the sidecar gave up on
// may still be running when the next arrives. A panic fails only its own call.
func oneAtATime() grpc.UnaryServerInterceptor {
	var turn sync.Mutex
	return func(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (reply any,
		err error) {
		if _, ours := info.Server.(*server); !ours {
			return handle(ctx, request)
		}
		turn.Lock()
		defer turn.Unlock()
		// A call that was given up on while it waited would only delay the next.
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if recovered := panics.Try(func() { reply, err = handle(ctx, request) }); recovered != nil {
			fmt.Fprintln(os.Stderr, recovered.String())
			return nil, fmt.Errorf("panic: %v", recovered.Value)
		}
		return reply, err
	}
}

type server struct {
	wire.UnimplementedPolicyServer
	policy Policy
}

func (s *server) Describe(context.Context, *wire.Empty) (*wire.Description, error) {
	d := s.policy.Describe()
	out := &wire.Description{
		Name: d.Name, Version: d.Version, Summary: d.Summary, Exclusive: d.Exclusive,
		Scopes: wire.Strings[string](d.Scopes), Knobs: wire.Strings[string](d.Knobs),
		Needs: wire.Strings[string](d.Needs),
	}
	for _, o := range d.Options {
		fallback, err := json.Marshal(o.Default)
		if err != nil {
			return nil, fmt.Errorf("default of option %s: %w", o.Name, err)
		}
		out.Options = append(out.Options, &wire.Option{
			Name: o.Name, Kind: string(o.Kind), DefaultJson: string(fallback),
			Min: wire.EncodeFloat(o.Min), Max: wire.EncodeFloat(o.Max), Summary: o.Summary,
		})
	}
	return out, nil
}

func (s *server) Propose(ctx context.Context, request *wire.Snapshot) (*wire.Proposals, error) {
	snapshot, err := wire.DecodeSnapshot(request)
	if err != nil {
		return nil, err
	}
	// gRPC holds the request until the call ends, and its bytes are a fifth of a policy's heap on a large cluster.
	request.Reset()
	proposals, err := s.policy.Propose(ctx, snapshot)
	if err != nil {
		return nil, err
	}
	return &wire.Proposals{Proposals: wire.Each(proposals, encodeProposal)}, nil
}

func encodeProposal(p Proposal) *wire.Proposal {
	return &wire.Proposal{
		Topology: p.Topology, Targets: wire.Each(p.Targets, wire.EncodeTarget), Kind: string(p.Kind),
		Expect: &wire.Effect{
			Throughput: wire.EncodeFloat(p.Expect.Throughput), Latency: wire.EncodeInt(p.Expect.Latency),
		},
		Reason: string(p.Reason), Text: wire.Text(p.Text), Outlook: wire.Text(p.Outlook),
		DetailsJson: wire.Text(string(p.Details)),
		Chain: wire.Each(p.Chain, func(s Step) *wire.Step {
			return &wire.Step{
				Kind: wire.Text(s.Kind), Name: wire.Text(s.Name), Component: wire.Text(s.Component),
				Text: wire.Text(s.Text),
			}
		}),
		Findings: wire.Each(p.Findings, func(f Finding) *wire.Finding {
			return &wire.Finding{
				Component: f.Component, Executors: int64(f.Executors), Reason: string(f.Reason),
				Text: wire.Text(f.Text),
			}
		}),
	}
}

func (s *server) CheckOptions(_ context.Context, request *wire.Options) (*wire.OptionFaults, error) {
	checker, ok := s.policy.(OptionChecker)
	if !ok {
		return &wire.OptionFaults{}, nil
	}
	options, err := wire.DecodeOptions(request)
	if err != nil {
		return nil, err
	}
	return &wire.OptionFaults{Faults: wire.Each(checker.CheckOptions(options), func(f OptionFault) *wire.OptionFault {
		return &wire.OptionFault{Option: f.Option, Message: f.Message}
	})}, nil
}

func (s *server) ExportState(ctx context.Context, _ *wire.Empty) (*wire.State, error) {
	keeper, ok := s.policy.(StateKeeper)
	if !ok {
		return &wire.State{}, nil
	}
	state, err := keeper.ExportState(ctx)
	return &wire.State{Data: state}, err
}

func (s *server) ImportState(ctx context.Context, state *wire.State) (*wire.Empty, error) {
	if keeper, ok := s.policy.(StateKeeper); ok {
		return &wire.Empty{}, keeper.ImportState(ctx, state.Data)
	}
	return &wire.Empty{}, nil
}
