package tune

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"
)

// asText keeps a spreadsheet from taking a name for a formula.
func asText(cell string) string {
	if trimmed := strings.TrimLeft(cell, " "); trimmed != "" && strings.ContainsRune("=+-@\t\r\n", rune(trimmed[0])) {
		return "'" + cell
	}
	return cell
}

// WriteCSV writes a row for each trial.
func (r *Result) WriteCSV(w io.Writer) error {
	header := []string{"trial", "purpose"}
	for _, d := range r.Space() {
		header = append(header, asText(d.Name))
	}
	rows := [][]string{append(header, "feasible", "remark", "throughput", "latency", "winner")}
	for i, t := range r.History {
		row := []string{strconv.Itoa(i + 1), t.Purpose}
		for _, d := range r.Space() {
			if cell := Cell(t.Settings, d.Name); d.Words != nil {
				row = append(row, asText(cell))
			} else {
				row = append(row, cell)
			}
		}
		row = append(row, strconv.FormatBool(t.Feasible), asText(t.Failure+t.Remark))
		if t.Failure == "" {
			row = append(row, literal(t.Throughput), literal(t.Latency))
		} else {
			row = append(row, "", "")
		}
		rows = append(rows, append(row, strconv.FormatBool(t.Winner)))
	}
	return csv.NewWriter(w).WriteAll(rows)
}
