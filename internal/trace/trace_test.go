package trace

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Each want is all the points, or the start of the error after the file's name.
var cases = []struct {
	content string
	step    time.Duration
	want    string
}{
	{"5\n0\n7\n", time.Second, "[{0s 5} {1s 0} {2s 7}]"},
	{"\nrate\n\nNA\n5\n\"\"\n# note\n7\n\n", time.Second, "[{1s 5} {3s 7}]"},
	{"5\n\n6\n\n7\n", time.Second, "[{0s 5} {1s 6} {2s 7}]"},
	{"5,5\n7\n6,25\n", time.Second, "[{0s 5.5} {1s 7} {2s 6.25}]"},
	{"0,5\n10,7\n20,6\n", 0, "[{0s 5} {10s 7} {20s 6}]"},
	{"1404172800,5\n1404172860,7\n", time.Minute, "[{0s 5} {1m0s 7}]"},
	{"5;1404172800000\n7;1404172800500\n", 0, "[{0s 5} {500ms 7}]"},
	{"tuples per second,time (min)\n5,1\n7,2\n", 0, "[{0s 5} {1m0s 7}]"},
	{"v,when\n7,2024-01-04\nNA,2024-01-02\n,\n5,2024-01-01\n", 24 * time.Hour, "[{0s 5} {72h0m0s 7}]"},
	{",date,time,host,v\n0,2024-01-01,9:00,web1,5\n1,2024-01-01,9:30,web1,7\n", 0, "[{0s 5} {30m0s 7}]"},
	{"t,v\n0,5\n2,7\n1,6\n3,8\n", 0, "[{0s 5} {1s 6} {2s 7} {3s 8}]"},
	{"t,v\n0,5\n1,6\n2,7\n900,8\n", 0, "[{0s 5} {1s 6} {2s 7} {15m0s 8}]"},
	{"t,v\n0,950\n1,1.1 K\n2,2 Mil\n", 0, "[{0s 950} {1s 1100} {2s 2e+06}]"},
	{"  0   5\n 60  7.5\n120 900\n", 0, "[{0s 5} {1m0s 7.5} {2m0s 900}]"},
	{"1 200\n1 350\n", time.Second, "[{0s 1200} {1s 1350}]"},

	{"5\n7\n", 0, ": the file has no timestamps; set step"},
	{"5\n6\n\n7\n", time.Second, ":3: without timestamps, a blank line"},
	{"5\n7\n", math.MaxInt64, ": the trace spans more"},
	{"5\n-7\n", time.Second, `:2: "-7" is negative`},
	{"10,5\n11,7\n", time.Second, `:1: "10,5" could be one number`},
	{"t,v\n0,5\n60,7\n", time.Second, ": step is 1s, but the timestamps are 1m0s apart"},
	{"t,v\n0,NA\n60,\n", time.Minute, ": no row has a value"},
	{"t,v\n0,5\n,7\n", 0, `:3: the value "7" has no time`},
	{"t,v\n0,5\n0,7\n", 0, `:3: "0" comes twice`},
	{"t,v\n0,5\n1,7\n200,7\n3,7\n4,7\n", 0, `:4: "200" is out of order, and far`},
	{"t,v\n45000.25,5\n45000.5,7\n", 0, `:2: "45000.25" could be seconds or`},
	{"t,a,b\n0,1,2\n", 0, `:2: several columns hold values ("a", "b")`},
	{"a,b\n1,9\n2,3\n3,4\n", time.Second, ":2: cannot tell the time from the value"},
	{"01/02/2024,5\n02/02/2024,7\n", 0, `:2: "02/02/2024" could have the day or the month first`},
	{"13/02/2024,5\n02/14/2024,7\n", 0, `:2: "02/14/2024" and "13/02/2024" on line 1 differ`},
	{"24/02/01,5\n24/02/02,7\n", 0, `:2: "24/02/02" could have the year first`},
	{"2023-02-28,5\n2023-02-29,7\n", 0, `:2: "2023-02-29" is not a valid time`},
	{"2024-01-01 10:00Z,5\n2024-01-01 12:00,7\n", 0, ":2: only one of"},
	{"t,v\n0,5 MB/s\n1,7 MB/s\n", 0, `:2: "5 MB/s" is neither`},
	{"t,v\n0,1e308 K\n", 0, ": a rate is too large"},
	{`{"data":{"result":[{"values":[[1,"2"]]},{"values":[[1,"3"]]}]}}`, 0, ": this JSON has 2 series"},
	{`{"data":{"result":[{"value":[1,"2"]}]}}`, 0, ": this JSON has no values over time"},
	{`{"data":{"result":[`, 0, ": this JSON is not a reply"},
	{"1 Mai 2024,5\n2 Mai 2024,7\n", time.Second, `:1: "1 Mai 2024" is neither`},
}

func write(t *testing.T, content string) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "f")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// read checks the promises that hold for any file.
func read(t *testing.T, content string, step time.Duration) string {
	t.Helper()
	path := write(t, content)
	points, err := Read(path, step)
	if err != nil {
		message, named := strings.CutPrefix(err.Error(), path)
		if !named || strings.Contains(message, "\n") {
			t.Errorf("%q: want one line that names the file, got %q", content, err)
		}
		return message
	}
	if len(points) == 0 {
		t.Errorf("%q: no points", content)
	}
	for i, p := range points {
		if p.At < 0 || i > 0 && p.At <= points[i-1].At || p.Value < 0 || math.IsNaN(p.Value) || math.IsInf(p.Value, 0) {
			t.Errorf("%q: bad point %d in %v", content, i, points)
		}
	}
	return fmt.Sprint(points)
}

func TestRead(t *testing.T) {
	for _, c := range cases {
		if got := read(t, c.content, c.step); !strings.HasPrefix(got, c.want) {
			t.Errorf("%q: got %s, want %s", c.content, got, c.want)
		}
	}
}

func TestTimestamps(t *testing.T) {
	for _, c := range [][3]string{
		{"2024-01-31 23:30:00", "2024-02-01T00:00:00.5", "30m0.5s"},
		{"2024-03-31T01:30:00+01:00", "2024-03-31 03:00 +0200", "30m0s"},
		{"2024/1/31 23:30 UTC", "2024/1/31 19:00-05", "30m0s"},
		{"31.01.2024 23:30", "01.02.2024 00:00", "30m0s"},
		{"1/31/24 11:30 PM", "2/1/24 12:00 AM", "30m0s"},
		{"1/2/2024 11:30 a.m.", "1/2/2024 12:00 p.m.", "30m0s"},
		{"30 Sept 2024 23:30+05:30", "30 Sept 2024 15:00-03:30", "30m0s"},
		{"Jan 31st, 2024", "1-Feb-24", "24h0m0s"},
		{"Wed, 31 January 2024 23:30:00 GMT", "Thu Feb  1 00:00:00 UTC 2024", "30m0s"},
		{"20240131", "20240201", "24h0m0s"},
		{"20240131T233000Z", "20240201T000000Z", "30m0s"},
		{"1404172800,1", "1404172800,3", "200ms"},
	} {
		got := read(t, "time;v\n"+c[0]+";5\n"+c[1]+";7\n", 0)
		if want := "[{0s 5} {" + c[2] + " 7}]"; got != want {
			t.Errorf("%s to %s: got %s, want %s", c[0], c[1], got, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, c := range cases {
		f.Add(c.content, int64(c.step))
	}
	f.Fuzz(func(t *testing.T, content string, step int64) { read(t, content, time.Duration(step)) })
}
