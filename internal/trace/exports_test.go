package trace

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestExportsGiveWhatACleanFileGives(t *testing.T) {
	for name, content := range map[string]string{
		"clean": "time,rate\n2026-02-16 06:00,900\n2026-02-16 06:10,2300\n2026-02-16 06:30,1100\n",
		"Grafana, formatted": "\ufeffsep=,\r\n\"Time\",\"orders\"\r\n2026-02-16 06:00:00,900\r\n" +
			"2026-02-16 06:10:00,2.30 K\r\n2026-02-16 06:20:00,undefined\r\n2026-02-16 06:30:00,1.10 K",
		"Grafana, with units": "Time,orders\n2026-02-16 06:00:00,54K ops/m\n2026-02-16 06:10:00,138K ops/m\n" +
			"2026-02-16 06:30:00,66K ops/m\n",
		"Grafana, raw": "\"Time\",\"sum(rate(orders_total{path=\"\"/a\"\"}[5m]))\"\n1771221600000,900\n" +
			"1771222200000,2300\n1771222800000,\n1771223400000,1100\n",
		"Prometheus": `{"status":"success","data":{"resultType":"matrix","result":[{"metric":{},"values":` +
			`[[1771221600,"900"],[1771222200,"2300"],[1771222800,"NaN"],[1771223400.000,"1100"]]}]}}`,
		"Prometheus, through jq": "1771221600 900\n1771222200 2300\n1771223400 1100\n",
		"CloudWatch's text": "Orders\nDATAPOINTS\t2300.0\t2026-02-16T07:10:00+01:00\tCount/Second\n" +
			"DATAPOINTS\t1100.0\t2026-02-16T07:30:00+01:00\tCount/Second\n" +
			"DATAPOINTS\t900.0\t2026-02-16T07:00:00+01:00\tCount/Second\n",
		"CloudWatch's statistics": `{"Label": "MessagesInPerSec", "Datapoints": [
			{"Timestamp": "2026-02-16T06:30:00Z", "Average": 1100.0, "Unit": "Count"},
			{"Timestamp": "2026-02-16T06:00:00Z", "Average": 900.0, "Unit": "Count"},
			{"Timestamp": "2026-02-16T06:10:00Z", "Average": 2300.0, "Unit": "Count"}]}`,
		"CloudWatch's data": `{"MetricDataResults": [{"Id": "m1", "Label": "Orders", "Values": [1100, 2300, 900],
			"Timestamps": ["2026-02-16T06:30:00Z", "2026-02-16T06:10:00Z", "2026-02-16T06:00:00Z"]}]}`,
		"CloudWatch's console": "Id,m1\nStatusCode,Complete\nMessages,\nFull label,Orders\nLabel,Orders\n" +
			"2026/02/16 06:00:00,900\n2026/02/16 06:10:00,2300\n2026/02/16 06:30:00,1100\n",
		"a spreadsheet's days": "Time;Orders\n46069,25;900\n46069,256944;2300\n46069,270833;1100\n",
		"per minute":           "time,Orders per minute\n1771221600,54000\n1771222200,138000\n1771223400,66000\n",
		"words in a header":    "time orders per minute\n1771221600 54000\n1771222200 138000\n1771223400 66000\n",
	} {
		points, start, err := File{Path: write(t, content)}.Read()
		got := fmt.Sprint(start.UTC().Format(time.DateTime), " ", points, err)
		if got != "2026-02-16 06:00:00 [{0s 900} {10m0s 2300} {30m0s 1100}] <nil>" {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestADateThatCouldBeEitherIsNoStart(t *testing.T) {
	points, start, err := File{Path: write(t, "03/04/2026 06:00,5\n03/04/2026 07:00,7\n")}.Read()
	if got := fmt.Sprint(points, err); got != "[{0s 5} {1h0m0s 7}] <nil>" || !start.IsZero() {
		t.Errorf("got %s from %s", got, start)
	}
}

func TestValuesBecomeTuplesPerSecond(t *testing.T) {
	const (
		load     = "7200 3600 10800 3600"
		counter  = "100 160 280 460 700 1000 1360 1780 2260"
		rates    = "[{1m0s 1} {2m0s 2} {3m0s 3}"
		doubt    = "the values may not be tuples per second; set unit"
		mayCount = "could be a cumulative counter"
	)
	for _, c := range []struct{ head, unit, values, want string }{
		{"t,MessagesInPerSec", "", load, "[{0s 7200}"},
		{"t,shoppers per host", "", load, "[{0s 7200}"},
		{"t,Total", "", load, "[{0s 7200}"},
		{"t,shoppers per minute", "", load, "[{0s 120}"},
		{"t,total_per_min", "", load, "[{0s 120}"},
		{"t,OrdersPerHour", "", load, "[{0s 2}"},
		{"t,ops/5min", "", load, "[{0s 24}"},
		{"t,RPM", "", load, "[{0s 120}"},
		{"t,orders per minute", "per 2h", load, "[{0s 1}"},
		{"t,orders", "minutely", load, `unit "minutely" is not one such as`},
		{"t,orders per second by host per minute", "", load, doubt},
		{"t,increase(orders[5m])", "", load, doubt},
		{"t,orders per five minutes", "", load, doubt},
		{"t,OneMinuteRate", "", load, "[{0s 7200}"},
		{"t,hourly orders", "", load, doubt},
		{"Orders per minute\nt,value", "", load, `by "Orders per minute value" ` + doubt},

		{"t,orders_total", "", counter, rates},
		{"t,Cumulative orders", "", counter, rates},
		{"t,ORDERS_TOTAL", "", counter, rates},
		{"t,value", "counter", counter, rates},
		{"t,orders_total", "", "60 120 NA 360 480 30 90", "[{1m0s 1} {3m0s 2} {4m0s 2} {6m0s 1}]"},
		{"t,orders_total", "", "60", "a counter needs two"},
		{"t,orders_total", "", load, "is a counter's name, but its values often fall"},
		{"t,value", "", counter, mayCount},
		{"t,value", "", counter + " 40", mayCount},
		{"t,MessagesInPerSec.Count", "", counter, mayCount},
		{"t,rate", "", counter, "[{0s 100}"},
		{"t,value", "per second", counter, "[{0s 100}"},
		{"t,value", "", "100 200 300 400 500 600 700 800 900", "[{0s 100}"},
		{"t,value", "", "100 101 103 106 110 115 121 128 136", "[{0s 100}"},
		{"t,value", "", counter + " 2800.5", "[{0s 100}"},
	} {
		content := c.head
		for i, value := range strings.Fields(c.values) {
			content += fmt.Sprintf("\n%d,%s", 60*i, value)
		}
		points, _, err := File{Path: write(t, content), Unit: c.unit}.Read()
		if got := fmt.Sprint(points, err); !strings.Contains(got, c.want) {
			t.Errorf("%q in %q of %s: got %s, want %s", c.head, c.unit, c.values, got, c.want)
		}
	}
	const sums = "IncomingRecords\nDATAPOINTS\t600.0\t2026-02-16T06:00:00Z\tCount\n" +
		"DATAPOINTS\t300.0\t2026-02-16T06:05:00Z\tCount\n"
	if got := read(t, sums, 0); !strings.Contains(got, doubt) {
		t.Errorf("CloudWatch's sums: got %s", got)
	}
}
