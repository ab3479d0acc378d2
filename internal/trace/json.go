package trace

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/weir-sidecar/weir/internal/table"
)

var jsonObject = regexp.MustCompile(`^\s*\{\s*"`)

// reply is Prometheus's to query_range, or CloudWatch's to get-metric-data or get-metric-statistics.
type reply struct {
	Data struct {
		Result []struct {
			Metric map[string]string
			Values [][2]any
		}
	}
	MetricDataResults []struct {
		Label              string
		Timestamps, Values []any
	}
	Label      string
	Datapoints []map[string]any
}

// parseReply returns the one series of a reply as a table.
func parseReply(path, content string) (*table.Table, error) {
	t, decoder := table.New(path), json.NewDecoder(strings.NewReader(content))
	decoder.UseNumber()
	var r reply
	if err := decoder.Decode(&r); err != nil {
		return nil, t.Errorf(0, "this JSON is not a reply of Prometheus or CloudWatch: %v", err)
	}
	if n := len(r.Data.Result) + len(r.MetricDataResults) + min(len(r.Datapoints), 1); n != 1 {
		return nil, t.Errorf(0, "this JSON has %d series of Prometheus or CloudWatch; export one, such as a sum()", n)
	}
	add := func(values ...any) {
		var row table.Row
		for _, value := range values {
			row.Cells = append(row.Cells, fmt.Sprint(value))
		}
		t.Rows = append(t.Rows, row)
	}
	for _, series := range r.Data.Result {
		t.Header = []string{"time", series.Metric["__name__"]}
		for _, sample := range series.Values {
			add(sample[:]...)
		}
	}
	for _, series := range r.MetricDataResults {
		t.Header = []string{"time", series.Label}
		for i := range min(len(series.Timestamps), len(series.Values)) {
			add(series.Timestamps[i], series.Values[i])
		}
	}
	for _, point := range r.Datapoints {
		t.Titles, t.Header = []string{r.Label}, slices.Sorted(maps.Keys(r.Datapoints[0]))
		var values []any
		for _, name := range t.Header {
			values = append(values, point[name])
		}
		add(values...)
	}
	if len(t.Header) == 0 || len(t.Rows) == 0 {
		return nil, t.Errorf(0, "this JSON has no values over time; export a range query")
	}
	return t, nil
}
