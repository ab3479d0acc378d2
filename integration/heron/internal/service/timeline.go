package service

import (
	"cmp"
	"context"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// maxNamesLength keeps a request line under the 8 KiB at which proxies refuse it.
const maxNamesLength = 6000

// Point is one bucket of a metric. Its value is NaN if it is unknown.
type Point struct {
	Start time.Time
	Value float64
}

// Series is a metric's buckets, the oldest first.
type Series []Point

// Timeline holds series by instance, and then by metric. What no sink forwards is not in it.
type Timeline map[string]map[string]Series

// figure is a number, written as one or as text.
type figure float64

func (f *figure) UnmarshalJSON(data []byte) error {
	*f = figure(math.NaN())
	value, err := strconv.ParseFloat(strings.Trim(string(data), `"`),
		64)
	if err == nil && value >= 0 && !math.IsInf(value, 0) {
		*f = figure(value)
	}
	return nil
}

// Timeline reads metrics of all instances of a component, in as few requests as their names fit in.
func (t *Tracker) Timeline(
	ctx context.Context,
	a Address,
	component string,
	metrics []string,
	from, to time.Time,
) (Timeline, error) {
	all := Timeline{}
	for len(metrics) > 0 {
		query := a.query()
		query.Set("component", component)
		query.Set("starttime", strconv.FormatInt(from.Unix(), 10))
		query.Set("endtime", strconv.FormatInt(to.Unix(), 10))
		for length := 0; len(metrics) > 0 && length < maxNamesLength; metrics = metrics[1:] {
			query.Add("metricname", metrics[0])
			length += len("&metricname=" + url.QueryEscape(metrics[0]))
		}
		var reply struct {
			Timeline map[string]map[string]map[int64]figure
		}
		// The endpoint that replaces this one is only in newer Trackers, and fails on a bucket without samples.
		if err := t.get(ctx, "/topologies/metricstimeline", query, &reply); err != nil {
			return nil, err
		}
		for metric, instances := range reply.Timeline {
			for instance, buckets := range instances {
				all.add(instance, metric, buckets)
			}
		}
	}
	return all, nil
}

func (t Timeline) add(instance, metric string, buckets map[int64]figure) {
	if t[instance] == nil {
		t[instance] = map[string]Series{}
	}
	series := make(Series, 0, len(buckets))
	for start, value := range buckets {
		series = append(series, Point{time.Unix(start, 0), float64(value)})
	}
	slices.SortFunc(series, func(a, b Point) int { return cmp.Compare(a.Start.Unix(), b.Start.Unix()) })
	t[instance][metric] = series
}
