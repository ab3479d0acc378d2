package table

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// lastColumn gives the header and the numbers of the last column, or the error.
func lastColumn(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "f")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	var numbers []float64
	table, err := Read(path, func(string) bool { return false })
	if err == nil {
		numbers, err = table.Numbers(len(table.Rows[0].Cells) - 1)
	}
	if err != nil {
		return strings.TrimPrefix(err.Error(), path)
	}
	return fmt.Sprint(table.Header, numbers)
}

func TestRead(t *testing.T) {
	for _, c := range [][2]string{
		{"a,b\n1,2\n3,4", "[a b] [2 4]"},
		{"\ufeffa;b;\r1;2,5;\r3;1.234;\r", "[a b] [2.5 1234]"},
		{"\xff\xfea\x00\t\x00b\x00\n\x001\x00\t\x002\x00", "[a b] [2]"},
		{"a;d\xe9bit\r\n1;1\xa0234\r\n", "[a débit] [1234]"},
		{"sep=;\nThe \"big\" run; 1st\nYear;2024\n;\n# it\"s\na;b\n\n1;2\n", "[a b] [2]"},
		{` "a" , "b" ` + "\n" + ` "1" , "1,234.5" ` + "\n2, 2.62E+05", "[a b] [1234.5 262000]"},
		{"Title\n1\t2\n\t3\n4\n", "[] [2 3 NaN]"},
		{"v\n#N/A\n1,5\n1,234\n\"\"\nv\n2", "[v] [NaN 1.5 1.234 NaN 2]"},
		{"a,b\n1,1.234\n", "[a b] [1.234]"},

		{"v\n987\n1,234\n", `:3: the mark in "1,234" could be`},
		{"a;b\n1;1.234\n", `:2: the mark in "1.234" could be`},
		{"a;b\n1;1.5\n2;2,5\n", `:3: "2,5" and "1.5" on line 2 differ`},
		{"1O0\n200\n", `:1: expected a number, found "1O0"`},
		{"v\nabout 150\n200\n", ":2: expected a number"},
		{"v\n１５０\n200\n", ":2: expected a number"},
		{"1\n#DIV/0!\n2\n", ":2: expected a number"},
		{"1\n1e999\n2\n", ":2: expected a number"},
		{"a,b\nx,1,234\n", ":2: 3 cells under a header of 2"},
		{"a,b\n1,2\n3,\"4\n5,6\n", ":3: a quote is not closed"},
		{"a,b\n", ":1: no numbers"},
		{"\n", ": the file has no data"},
		{"PK\x03\x04", ": this is a spreadsheet"},
		{"10\n2\x00\n", ":2: control character U+0000"},
		{strings.Repeat("1\n", maxLines+1), ": the file has more than the limit of 2000000 lines"},
		{strings.Repeat("1", maxLineSize+1), ":1: the line is longer"},
		{strings.Repeat("1;", 9000) + strings.Repeat("\n1;1", 2000), ": the file has more than the limit of " +
			"16000000 cells"},
	} {
		if got := lastColumn(t, c[0]); !strings.HasPrefix(got, c[1]) {
			t.Errorf("%.80q: got %.200s, want %s", c[0], got, c[1])
		}
	}
}

func TestFilesThatCannotBeRead(t *testing.T) {
	dir := t.TempDir()
	big := filepath.Join(dir, "big")
	if err := os.WriteFile(big, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Truncate(big, 1<<30); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{dir: "a directory", big: "64 MiB", big + "2": "no such file"} {
		if _, err := Read(path, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", path, err, want)
		}
	}
}
