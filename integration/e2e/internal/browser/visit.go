package browser

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// Visit uses the dashboard as a person would. A step that fails ends its test, with the text of the page.
type Visit struct {
	*testing.T
	*Tab
}

// Begin opens a browser for a test. Without one the test is skipped, except in CI.
func Begin(t *testing.T) Visit {
	tab, err := Open(t.Context())
	if errors.Is(err, ErrMissing) && os.Getenv("CI") == "" {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(tab.Close)
	return Visit{t, tab}
}

// Check ends the test on an error.
func (v Visit) Check(err error) {
	v.Helper()
	if err != nil {
		text, _ := Get(v.Tab, chromedp.Evaluate[string]("document.body.innerText"))
		v.Fatalf("%v\nFaults: %q\nThe page says:\n%s", err, v.Faults("http://127.0.0.1"), text)
	}
}

// Sees waits for each text in turn.
func (v Visit) Sees(texts ...string) {
	v.Helper()
	for _, text := range texts {
		v.Check(v.Await(fmt.Sprintf("document.body.innerText.includes(%q)", text)))
	}
}

// Lacks checks that the page has none of some texts now.
func (v Visit) Lacks(texts ...string) {
	v.Helper()
	page, err := Get(v.Tab, chromedp.Evaluate[string]("document.body.innerText"))
	v.Check(err)
	for _, text := range texts {
		if strings.Contains(page, text) {
			v.Errorf("the page has %q:\n%s", text, page)
		}
	}
}

// Press reaches a control by the tab key alone, and presses Enter.
func (v Visit) Press(label string) {
	v.Helper()
	v.Check(v.Await(fmt.Sprintf("%s?.checkVisibility()", Control(label))))
	for range 200 {
		v.Check(v.Do(chromedp.KeyEvent(kb.Tab)))
		reached, err := v.Holds(fmt.Sprintf("document.activeElement.textContent === %q", label))
		v.Check(err)
		if reached {
			v.Check(v.Do(chromedp.KeyEvent(kb.Enter)))
			return
		}
	}
	v.Fatalf("the keyboard does not reach %q", label)
}

// Control returns an expression for the first link, button or summary with a label, or undefined.
func Control(label string) string {
	return fmt.Sprintf(`[...document.querySelectorAll("a, button, summary")].find((e) => e.textContent === %q)`, label)
}

// Enter types in place of what a field holds, and presses Enter.
func (v Visit) Enter(field, text string) {
	v.Helper()
	selector := fmt.Sprintf("[name=%q]", field)
	v.Check(v.Await(fmt.Sprintf("document.querySelector(%q)?.checkVisibility()", selector)))
	_, err := v.Holds(fmt.Sprintf("document.querySelector(%q).value = ''", selector))
	v.Check(err)
	v.Check(v.Do(chromedp.SendKeys(chromedp.CSS(selector), text+kb.Enter)))
}

// SignIn opens a page with a token.
func (v Visit) SignIn(url, token string) {
	v.Helper()
	v.Check(v.Do(Screen(1280, "light"), chromedp.Navigate(url)))
	v.Press("Sign in")
	v.Enter("token", token)
	v.Sees("Signed in as")
}

// Go opens another page of the same dashboard, such as "nodes".
func (v Visit) Go(page string) {
	v.Helper()
	_, err := v.Holds(fmt.Sprintf("location.hash = %q", "#/"+page))
	v.Check(err)
}

// IsGrey waits until the page is marked as stale, or is not.
func (v Visit) IsGrey(grey bool) {
	v.Helper()
	v.Check(v.Await(fmt.Sprintf(`(getComputedStyle(document.querySelector("main")).filter !== "none") === %v`, grey)))
}

// WantNoFaults checks that no script has failed, and that all requests had a prefix.
func (v Visit) WantNoFaults(own string) {
	v.Helper()
	if faults := v.Faults(own); len(faults) > 0 {
		v.Errorf("errors, or requests for elsewhere: %q", faults)
	}
}
