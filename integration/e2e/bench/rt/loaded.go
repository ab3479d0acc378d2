package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/integration/internal/samples"
)

const (
	period, work, deadline = 10 * time.Millisecond, 3 * 200 * time.Microsecond, 2 * time.Millisecond
	// The first tuples are left out, as the JVM is still compiling.
	warmUp, stockTuples    = 1000, 6000
	demoWarmUp, demoTuples = 500, 1500

	inOneWorker = "--deadline 2ms"
	// Each of the three hops is between workers.
	inTwoWorkers = "--workers 2 --pin " + first + " --pin " + second + " --pin " + first + " --pin " + second
)

// loaded is one stream's latencies under load, and what the machine did meanwhile.
type loaded struct {
	samples.Histogram
	stalls stalls
}

func (l loaded) p99() time.Duration { return quantile(l.Histogram, 0.99) }

// compare runs a Beat on stock Storm and then with Weir, each beside the busy processes and a saturated plain topology.
func (b *bench) compare(
	ctx context.Context,
	name, flags string,
	skip, ofStock, ofWeir int64,
) (stock, weir loaded, err error) {
	plain, err := b.start(ctx, "plain", name, samples.Pipeline, "--unlimited --stage a:cpu:100us --stage b:cpu:100us")
	if err != nil {
		return stock, weir, err
	}
	stock, err = b.underLoad(
		ctx,
		"stock",
		name,
		strings.Replace(flags, inOneWorker, "", 1),
		skip,
		ofStock,
	)
	if err == nil {
		weir, err = b.underLoad(ctx, "weir", name, flags+" --realtime", skip, ofWeir)
	}
	if err != nil {
		return stock, weir, err
	}
	return stock, weir, b.Cluster.Kill(ctx, plain.name)
}

func (b *bench) underLoad(
	ctx context.Context,
	kind, name, flags string,
	skip, tuples int64,
) (result loaded, err error) {
	s, err := b.start(ctx, kind, name, samples.Beat, flags)
	if err == nil {
		_, err = s.latencies(ctx, skip)
	}
	if err != nil {
		return result, err
	}
	result.stalls, err = withLoad(ctx, func() (err error) {
		result.Histogram, err = s.latencies(ctx, tuples)
		return err
	})
	fmt.Printf(
		"%s: p50 %s, p99 %s, p99.9 %s, longest %s; %d of %d over %s. %s\n",
		s.name,
		millis(quantile(result.Histogram, 0.5)),
		millis(result.p99()),
		millis(quantile(result.Histogram, 0.999)),
		millis(quantile(result.Histogram, 1)),
		result.Over(deadline),
		result.Count(),
		deadline,
		result.stalls,
	)
	if err == nil && kind == "weir" {
		status, _ := b.sidecar.Command(ctx, "status", s.name)
		fmt.Printf("\n%s\n", status)
	}
	return result, errors.Join(err, b.Cluster.Kill(ctx, s.name))
}

func (b *bench) oneWorker(ctx context.Context, releases int64) error {
	stock, weir, err := b.compare(ctx, "one", inOneWorker, warmUp, min(releases, stockTuples), releases)
	if err != nil {
		return err
	}
	b.Report("one worker: p50",
		millis(quantile(weir.Histogram, 0.5)), millis(quantile(stock.Histogram, 0.5))+" on stock Storm")
	b.Judge("  p99", millis(weir.p99()), millis(work)+" of work", "at most 1.5 times", weir.p99() <= work*3/2)
	b.Judge("  p99",
		millis(weir.p99()), millis(stock.p99())+" on stock Storm", "at most a sixth", 6*weir.p99() <= stock.p99())
	missed := func(l loaded) float64 { return 100 * float64(l.Over(deadline)) / float64(l.Count()) }
	b.Judge(
		"  over 2 ms",
		fmt.Sprintf("%.3f%% of %d", missed(weir), weir.Count()),
		fmt.Sprintf("%.1f%% on stock Storm", missed(stock)),
		"under 0.1%",
		missed(weir) < 0.1,
	)
	b.Report("  the machine's own stalls",
		fmt.Sprintf("%.3f%%", weir.stalls.percent()), "a bare thread above all others")
	return nil
}

func (b *bench) twoWorkers(ctx context.Context) error {
	stock, weir, err := b.compare(ctx, "two", inTwoWorkers, warmUp, stockTuples, stockTuples)
	if err != nil {
		return err
	}
	b.Report("two workers: p50",
		millis(quantile(weir.Histogram, 0.5)), millis(quantile(stock.Histogram, 0.5))+" on stock Storm")
	b.Judge("  p99",
		millis(weir.p99()), millis(stock.p99())+" on stock Storm", "under half", 2*weir.p99() < stock.p99())
	return nil
}

func (b *bench) demo(ctx context.Context) error {
	fmt.Printf(
		"A spout with a period of %s feeds three bolts that compute for %s in all. They share the machine with\n"+
			"%d busy processes and a saturated topology: first on stock Storm, and then with Weir.\n",
		period,
		work,
		busyProcesses,
	)
	stock, weir, err := b.compare(ctx, "beat", inOneWorker, demoWarmUp, demoTuples, demoTuples)
	if err != nil {
		return err
	}
	fmt.Printf("99%% of the tuples took at most %s on stock Storm, and %s with Weir.\n",
		millis(stock.p99()), millis(weir.p99()))
	if weir.p99() >= stock.p99() {
		return errors.New("that is no better")
	}
	return nil
}
