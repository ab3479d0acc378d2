package tune

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func FuzzReadTable(f *testing.F) {
	f.Add("workers,mode,throughput,latency\n1,on,100,5.5\n2,off,200,4\n")
	f.Add("sep=;\r\nA title\r\nn;Latency (ms);Throughput\r\n;ms;1/s\r\n1;1,5;\"1.000,5\"\r\n2;NA;3\r\n")
	path := filepath.Join(f.TempDir(), "table.csv")
	f.Fuzz(func(t *testing.T, content string) {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		table, _, err := ReadTable(path, TableColumns{})
		if err != nil {
			if !strings.Contains(err.Error(), path) {
				t.Errorf("it names no file: %v", err)
			}
			return
		}
		for _, row := range table.Rows {
			if len(row) < 3 || len(row) != len(table.Rows[0]) ||
				slices.ContainsFunc(row, func(x float64) bool { return math.IsInf(x, 0) }) {
				t.Errorf("got the row %v", row)
			}
		}
	})
}
