package tuning

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/internal/strictyaml"
	"github.com/weir-sidecar/weir/plugins"
)

const maxTrials = 1000

func describeOptions(method string) []plugins.Option {
	zero := instrumentation.Known(0.0)
	one := instrumentation.Known(1.0)
	day := instrumentation.Known(24 * time.Hour.Seconds())
	list := []plugins.Option{
		{
			Name: "min_throughput", Kind: plugins.Number, Min: zero,
			Summary: "The floor, in acked tuples a second. By default goal.throughput, " +
				"or else 95% of the load at the start.",
		},
		{
			Name: "percentile", Kind: plugins.Number, Default: 90.0, Min: one, Max: instrumentation.Known(100.0),
			Summary: "The percentile of latency to minimize.",
		},
		{
			Name: "budget", Kind: plugins.Integer, Default: 50.0, Min: one,
			Max:     instrumentation.Known[float64](maxTrials),
			Summary: "The most trials, not counting the winner's repeats.",
		},
		{
			Name: "seed", Kind: plugins.Integer, Default: 1.0, Min: zero, Max: instrumentation.Known[float64](1 << 53),
			Summary: "The same seed and figures give the same trials.",
		},
		{
			Name: "space", Kind: plugins.Any,
			Summary: "The settings to vary, each with its range. By default all sizes, and max_pending.",
		},
		{
			Name: "trial", Kind: plugins.Duration, Default: "200s", Min: one, Max: day,
			Summary: "The length of a trial, with its warm-up.",
		},
		{
			Name: "warm_up", Kind: plugins.Duration, Min: zero, Max: day,
			Summary: "The part of a trial that is discarded. By default half.",
		},
		{
			Name: "stall", Kind: plugins.Duration, Default: "3m", Min: one, Max: day,
			Summary: "How long a trial may go without an acked tuple.",
		},
		{
			Name: "load_within", Kind: plugins.Number, Default: 1.3, Min: one,
			Summary: "The factor by which the load may differ from that at the start. " +
				"Beyond it the search is suspended.",
		},
		{
			Name: "cores", Kind: plugins.Integer, Min: one, Max: instrumentation.Known(1e6),
			Summary: "The cores that mhc and rb divide. By default the cluster's.",
		},
		{Name: "rank", Kind: plugins.Any, Summary: "Settings in the order in which rb turns them."},
		{
			Name: "hints", Kind: plugins.Any,
			Summary: "For rb, whether throughput and latency get better as a setting goes up or down.",
		},
		{
			Name: "apply", Kind: plugins.Flag, Default: true,
			Summary: "End with the winner in force, and not the original settings.",
		},
		{Name: "stop", Kind: plugins.Flag, Summary: "Restore the original settings, and keep the trials for later."},
		{Name: "fresh", Kind: plugins.Text, Summary: "Each new text here starts the search anew."},
		{Name: "caller", Kind: plugins.Any, Summary: "Set by \"weir tune\"."},
	}
	if method != "hc" && method != "mhc" {
		return list
	}
	hundred := instrumentation.Known(100.0)
	return append(list,
		plugins.Option{
			Name: "samples", Kind: plugins.Integer, Default: 12.0, Min: one, Max: hundred,
			Summary: "The initial samples; the paper's n.",
		},
		plugins.Option{
			Name: "local_samples", Kind: plugins.Integer, Default: 5.0, Min: one, Max: hundred,
			Summary: "The samples of a local search; m.",
		},
		plugins.Option{
			Name: "restart_samples", Kind: plugins.Integer, Default: 5.0, Min: one, Max: hundred,
			Summary: "The samples of a restart; l.",
		},
		plugins.Option{
			Name: "threshold", Kind: plugins.Number, Default: 0.4, Min: instrumentation.Known(0.01),
			Max: instrumentation.Known(firstSide), Summary: "The smallest neighbourhood, as a share of each range; t.",
		},
		plugins.Option{
			Name: "restart_share", Kind: plugins.Number, Default: 0.8, Min: zero, Max: one,
			Summary: "The share of all trials that a restart must beat; k.",
		},
	)
}

const up, down = 1, -1

// hint holds the directions in which each gets better. Zero means that the direction is unknown.
type hint struct{ throughput, latency int }

// advice is what the options tell the methods.
type advice struct {
	samples, localSamples, restartSamples int
	threshold, restartShare               float64
	rank                                  []string
	hints                                 map[string]hint
}

type options struct {
	instrumentation.Options
	advice
	spans                map[string]span
	trial, warmUp, stall time.Duration
	caller               Caller
}

func readOptions(method string, given instrumentation.Options) (o options, faults []plugins.OptionFault) {
	o.Options, o.spans = instrumentation.Options{}, map[string]span{}
	for _, option := range describeOptions(method) {
		o.Options[option.Name] = option.Default
	}
	maps.Copy(o.Options, given)
	check := func(option string, err error) {
		if err != nil {
			faults = append(faults, plugins.OptionFault{Option: option, Message: err.Error()})
		}
	}
	o.advice = advice{
		samples: int(o.Number("samples")), localSamples: int(o.Number("local_samples")),
		restartSamples: int(o.Number("restart_samples")),
		threshold:      o.Number("threshold"), restartShare: o.Number("restart_share"), hints: map[string]hint{},
	}
	o.trial, o.warmUp, o.stall = o.Duration("trial"), o.Duration("warm_up"), o.Duration("stall")
	if o.Text("warm_up") == "" {
		o.warmUp = o.trial / 2
	} else if o.warmUp >= o.trial {
		check("warm_up", fmt.Errorf("must be shorter than the trial of %s", o.trial))
	}
	check("space", eachEntry(o.Options["space"], func(name string, value any) (err error) {
		o.spans[name], err = readSpan(value)
		return err
	}))
	check("hints", eachEntry(o.Options["hints"], func(name string, value any) (err error) {
		o.hints[name], err = readHint(value)
		return err
	}))
	if rank := o.Options["rank"]; rank != nil {
		names, isList := rank.([]any)
		for _, name := range names {
			o.rank = append(o.rank, spell(name))
		}
		if !isList {
			check("rank", errors.New("want a list of settings"))
		}
	}
	check("caller", o.caller.read(o.Options["caller"]))
	return o, faults
}

func eachEntry(value any, read func(name string, value any) error) error {
	entries, isMap := value.(map[string]any)
	if value != nil && !isMap || len(entries) > maxDimensions {
		return fmt.Errorf("want a map of at most %d entries", maxDimensions)
	}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if err := read(name, entries[name]); err != nil {
			return fmt.Errorf("%.200s: %w", name, err)
		}
	}
	return nil
}

func readHint(value any) (h hint, _ error) {
	err := eachEntry(value, func(figure string, direction any) error {
		by := map[string]int{"up": up, "down": down}[spell(direction)]
		if figure == "throughput" {
			h.throughput = by
		} else {
			h.latency = by
		}
		return errors.Join(strictyaml.OneOf(figure, []string{"throughput", "latency"}),
			strictyaml.OneOf(spell(direction), []string{"up", "down"}))
	})
	return h, err
}

// newRun checks that the advice is about the space.
func (o options) newRun(method string, space []Dimension) (*Run, error) {
	var names []string
	for _, d := range space {
		names = append(names, d.Name)
	}
	for _, name := range slices.Concat(o.rank, slices.Sorted(maps.Keys(o.hints))) {
		if err := strictyaml.OneOf(name, names); err != nil {
			return nil, fmt.Errorf("rank and hints may only name what is tuned: %w", err)
		}
	}
	if len(space) > maxDimensions {
		return nil, fmt.Errorf("%d settings are too many to tune at once; name at most %d", len(space), maxDimensions)
	}
	return &Run{
		Method: method, Seed: uint64(o.Number("seed")), Budget: int(o.Number("budget")),
		Floor: o.Number("min_throughput"),
		Cores: int(o.Number("cores")), Space: space, Trials: []Trial{}, advice: o.advice,
	}, nil
}
