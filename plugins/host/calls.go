package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/internal/wire"
)

// ErrUnresponsive means that the subprocess died or hangs, and should be replaced.
var ErrUnresponsive = errors.New("does not answer")

// Description returns what the policy said of itself when it started.
func (p *Process) Description() plugins.Description { return p.description }

func (p *Process) describe(ctx context.Context) error {
	d, err := p.rpc.Describe(ctx, &wire.Empty{})
	if err != nil {
		return p.explain(err)
	}
	p.description = plugins.Description{
		Name: d.Name, Version: d.Version, Summary: d.Summary, Exclusive: d.Exclusive,
		Scopes: wire.Strings[plugins.Scope](d.Scopes), Knobs: wire.Strings[instrumentation.Knob](d.Knobs),
		Needs: wire.Strings[instrumentation.Knob](d.Needs),
	}
	if len(d.Scopes) == 0 {
		p.description.Scopes = []plugins.Scope{plugins.TopologyScope}
	}
	for _, o := range d.Options {
		option := plugins.Option{
			Name: o.Name, Kind: plugins.OptionKind(o.Kind), Summary: o.Summary,
			Min: wire.DecodeFloat(o.Min), Max: wire.DecodeFloat(o.Max),
		}
		if o.DefaultJson != "" {
			if err := json.Unmarshal([]byte(o.DefaultJson), &option.Default); err != nil {
				return fmt.Errorf("default of option %s: %w", o.Name, err)
			}
		}
		if option.Default != nil {
			// A default of the wrong type would read as zero. It may lie outside the range, to mean "off".
			if _, err := convert(plugins.Option{Kind: option.Kind}, option.Default); err != nil {
				return fmt.Errorf("default of option %s: %w", o.Name, err)
			}
		}
		p.description.Options = append(p.description.Options, option)
	}
	return nil
}

// Propose asks the policy what should change. The answer is not yet checked.
func (p *Process) Propose(ctx context.Context, snapshot instrumentation.Snapshot) ([]plugins.Proposal, error) {
	request, err := wire.EncodeSnapshot(snapshot)
	if err != nil {
		return nil, err
	}
	reply, err := p.rpc.Propose(ctx, request, grpc.ForceCodecV2(wire.Codec()))
	if err != nil {
		return nil, p.explain(err)
	}
	return wire.Each(reply.Proposals, decodeProposal), nil
}

func decodeProposal(p *wire.Proposal) plugins.Proposal {
	expect := wire.OrEmpty(p.Expect)
	proposal := plugins.Proposal{
		Topology: p.Topology, Targets: wire.Each(p.Targets, wire.DecodeTarget), Kind: plugins.Kind(p.Kind),
		Expect: plugins.Effect{
			Throughput: wire.DecodeFloat(expect.Throughput), Latency: wire.DecodeInt[time.Duration](expect.Latency),
		},
		Reason: plugins.Reason(p.Reason), Text: p.Text, Outlook: p.Outlook,
		Chain: wire.Each(p.Chain, func(s *wire.Step) plugins.Step {
			return plugins.Step{Kind: s.Kind, Name: s.Name, Component: s.Component, Text: s.Text}
		}),
		Findings: wire.Each(p.Findings, func(f *wire.Finding) plugins.Finding {
			return plugins.Finding{
				Component: f.Component, Executors: int(f.Executors), Reason: plugins.Reason(f.Reason), Text: f.Text,
			}
		}),
	}
	const maxDetailsBytes = 1 << 20
	if d := p.DetailsJson; len(d) <= maxDetailsBytes && strings.HasPrefix(strings.TrimSpace(d), "{") &&
		json.Valid([]byte(d)) {
		proposal.Details = json.RawMessage(d)
	}
	if proposal.Kind == "" {
		proposal.Kind = plugins.Corrective
	}
	return proposal
}

// CheckOptions holds options against the policy's description and its own
// rules. It returns them with the defaults filled in, or all their faults.
func (p *Process) CheckOptions(
	ctx context.Context,
	given instrumentation.Options,
) (instrumentation.Options, []plugins.OptionFault, error) {
	options, faults := complete(p.description, given)
	if len(faults) > 0 {
		return nil, faults, nil
	}
	request, err := wire.EncodeOptions(options)
	if err != nil {
		return nil, nil, err
	}
	reply, err := p.rpc.CheckOptions(ctx, request)
	if err = p.explainOptional(err); err != nil {
		return nil, nil, err
	}
	if len(reply.GetFaults()) == 0 {
		return options, nil, nil
	}
	return nil, wire.Each(reply.GetFaults(), func(f *wire.OptionFault) plugins.OptionFault {
		return plugins.OptionFault{Option: f.Option, Message: f.Message}
	}), nil
}

// ExportState returns what the policy has learned, if it keeps anything.
func (p *Process) ExportState(ctx context.Context) ([]byte, error) {
	state, err := p.rpc.ExportState(ctx, &wire.Empty{})
	if size := len(state.GetData()); size > plugins.MaxState {
		return nil, fmt.Errorf("policy %s: its state of %d bytes is over the limit of %d", p.name, size,
			plugins.MaxState)
	}
	return state.GetData(), p.explainOptional(err)
}

// ImportState hands the policy what an earlier process exported.
func (p *Process) ImportState(ctx context.Context, state []byte) error {
	_, err := p.rpc.ImportState(ctx, &wire.State{Data: state})
	return p.explainOptional(err)
}

func (p *Process) explainOptional(err error) error {
	if err == nil || status.Code(err) == codes.Unimplemented {
		return nil
	}
	return p.explain(err)
}

func (p *Process) explain(err error) error {
	if killReason := p.killReason.Load(); killReason != nil {
		return fmt.Errorf("policy %s %w: it was ended because %s", p.name, ErrUnresponsive, *killReason)
	}
	switch s := status.Convert(err); s.Code() {
	case codes.DeadlineExceeded:
		return fmt.Errorf("policy %s %w in time", p.name, ErrUnresponsive)
	case codes.Unavailable:
		return fmt.Errorf("policy %s %w: its process has ended", p.name, ErrUnresponsive)
	default:
		return fmt.Errorf("policy %s: %.1000s", p.name, s.Message())
	}
}
