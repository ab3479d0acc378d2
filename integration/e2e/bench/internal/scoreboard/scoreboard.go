// Package scoreboard prints a benchmark's figures beside their baselines and targets.
package scoreboard

import (
	"fmt"
	"io"
	"text/tabwriter"
)

// Board collects figures. The zero value is empty.
type Board struct {
	rows   []string
	misses int
}

// Judge adds a figure that has a target.
func (b *Board) Judge(what, figure, baseline, target string, met bool) {
	verdict := "met"
	if !met {
		verdict = "MISSED"
		b.misses++
	}
	b.add(what, figure, baseline, target, verdict)
}

// Report adds a figure that has none.
func (b *Board) Report(what, figure, baseline string) { b.add(what, figure, baseline, "-", "-") }

func (b *Board) add(what, figure, baseline, target, verdict string) {
	b.rows = append(b.rows, fmt.Sprintf("%s\t%s\t%s\t%s\t%s", what, figure, baseline, target, verdict))
}

// Print writes the table, and returns an error if a target was missed.
func (b *Board) Print(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nFIGURE\tWEIR\tBASELINE\tTARGET\tVERDICT")
	for _, row := range b.rows {
		fmt.Fprintln(table, row)
	}
	if err := table.Flush(); err != nil || b.misses == 0 {
		return err
	}
	return fmt.Errorf("targets missed: %d", b.misses)
}
