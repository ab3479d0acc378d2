//go:build cluster

package e2e

import (
	"errors"
	"fmt"
	"os"

	"github.com/chromedp/chromedp"

	"github.com/weir-sidecar/weir/integration/e2e/internal/browser"
)

// dashboardShows waits until a page has each text, in a real browser.
func (j *job) dashboardShows(page string, texts ...string) {
	j.t.Helper()
	tab, err := browser.Open(j.t.Context())
	if errors.Is(err, browser.ErrMissing) && os.Getenv("CI") == "" {
		j.t.Log("Not looking at the dashboard:", err)
		return
	}
	check(j.t, err)
	defer tab.Close()
	home := "http://" + j.sidecar.Client.Address + "/"
	check(j.t, tab.Do(browser.Screen(1280, "light"), chromedp.Navigate(home+"#/"+page)))
	for _, text := range texts {
		check(j.t, tab.Await(fmt.Sprintf("document.body.innerText.includes(%q)", text)))
	}
	check(j.t, tab.Shoot("real-"+j.name))
	if faults := tab.Faults(home); len(faults) > 0 {
		j.t.Errorf("errors, or requests for elsewhere: %q", faults)
	}
}
