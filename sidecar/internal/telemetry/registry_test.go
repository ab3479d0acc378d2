package telemetry

import (
	"strings"
	"testing"

	"github.com/rcrowley/go-metrics"
)

func TestNamesStayTextAndWhatIsGoneIsDropped(t *testing.T) {
	inner := metrics.NewRegistry()
	size := &Family{"size", "Size.", []string{"topology"}}
	count := &Family{"seen_total", "Seen.", []string{"topology"}}
	r, odd := New(inner), "a.b \"c\"\n\\"
	show := func(names ...string) string {
		r.Update(func(set func(*Family, float64, ...string)) {
			for _, name := range names {
				set(size, 2, name)
			}
		}, func(string) bool { return len(names) > 0 })
		var text strings.Builder
		r.WritePrometheus(&text, func(string) bool { return true })
		return text.String()
	}
	r.Count(count, "a")
	want := `# HELP weir_seen_total Seen.
# TYPE weir_seen_total counter
weir_seen_total{topology="a"} 1
# HELP weir_size Size.
# TYPE weir_size gauge
weir_size{topology="a"} 2
weir_size{topology="a.b \"c\"\n\\"} 2
`
	if got := show("a", odd); got != want || inner.Get("weir.size.a%2Eb%20%22c%22%0A%5C") == nil {
		t.Errorf("got %s\nand %v", got, inner.GetAll())
	}
	if got := show(); got != "" || len(inner.GetAll()) > 0 {
		t.Errorf("left: %s", got)
	}
}
