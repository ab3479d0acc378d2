// Package web holds the dashboard, and writes its charts as one file.
package web

import (
	"cmp"
	"embed"
	"errors"
	"html/template"
	"io"
	"net/http"
	"regexp"

	"github.com/weir-sidecar/weir/sidecar/api"
)

//go:embed static report.html
var files embed.FS

// contentSecurityPolicy lets the page load nothing from elsewhere, run no inline script, and be framed by nobody.
const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; " +
	"img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// Mount serves the page at the root. It holds no data, and so needs no token.
func Mount(mux *http.ServeMux) {
	serve := func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentSecurityPolicy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		// After an upgrade, old scripts must not meet new ones.
		w.Header().Set("Cache-Control", "no-cache")
		http.ServeFileFS(w, r, files, "static/"+cmp.Or(r.PathValue("file"), "page.html"))
	}
	mux.HandleFunc("GET /{$}", serve)
	mux.HandleFunc("GET /static/{file}", serve)
}

// Report is a simulation's results.
type Report struct {
	Title string `json:"title"`
	// Start is in seconds since 1970. The WarmUp seconds after it count in no score.
	Start  float64 `json:"start"`
	WarmUp float64 `json:"warm_up_seconds"`
	Runs   []Run   `json:"runs"`
	// Omitted counts the topologies without charts.
	Omitted int `json:"omitted"`
}

// Score is that of a run, or of one topology in it.
type Score struct {
	Restarts      int     `json:"restarts"`
	ExecutorHours float64 `json:"executor_hours"`
	CoreHours     float64 `json:"core_hours"`
	WorkerHours   float64 `json:"worker_hours"`
	Stopped       float64 `json:"stopped_seconds"`
	Violation     float64 `json:"violation_seconds"`
	PeakBacklog   float64 `json:"peak_backlog"`
}

// Run is one policy's part of a report. Its topologies are in the scenario's order.
type Run struct {
	Policy string `json:"policy"`
	Score
	Topologies []Topology `json:"topologies"`
}

// Topology is one topology's part of a run.
type Topology struct {
	Name string `json:"name"`
	Score
	// Past is nil for one without charts. Its decisions are the first of the restarts that the score counts.
	Past *api.Timeline `json:"past,omitempty"`
}

// moduleSyntax is what keeps our modules from being pasted into one script.
var moduleSyntax = regexp.MustCompile(`(?m)^import .*\n|^export `)

// WriteReport writes a page that needs no other file.
func WriteReport(w io.Writer, r Report) error {
	page, err := template.ParseFS(files, "report.html")
	read := func(names ...string) (text []byte) {
		for _, name := range names {
			part, failure := files.ReadFile("static/" + name)
			text, err = append(text, part...), errors.Join(err, failure)
		}
		return text
	}
	style := read("style.css")
	script := moduleSyntax.ReplaceAll(read("dom.js", "format.js", "chart.js", "charts.js", "report.js"), nil)
	if err != nil {
		return err
	}
	return page.Execute(w, struct {
		Report Report
		Style  template.CSS
		Script template.JS
	}{r, template.CSS(style), template.JS(script)})
}
