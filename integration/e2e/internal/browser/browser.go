// Package browser drives headless Chromium for the tests and the benchmark of the dashboard.
package browser

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/cdproto/accessibility"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/sourcegraph/conc"

	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
)

// ErrMissing means that no browser is installed.
var ErrMissing = errors.New("chromium is not installed")

// Tab is a browser with one page.
type Tab struct {
	ctx   context.Context
	Close func()

	mu               sync.Mutex
	faults, requests []string
}

// Open starts a browser that can reach nothing but loopback.
func Open(ctx context.Context) (*Tab, error) {
	path, err := exec.LookPath("chromium")
	if err != nil {
		return nil, ErrMissing
	}
	// Its sandbox does not start as root, and it only ever opens our own pages.
	options := append(
		chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path),
		chromedp.NoSandbox,
		chromedp.DisableGPU,
		chromedp.StartTimeout(2*time.Minute),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)
	ctx, stop := chromedp.NewExecAllocator(ctx, options...)
	ctx, cancel := chromedp.NewContext(ctx, chromedp.WithErrorf(func(string, ...any) {}))
	var listeners conc.WaitGroup
	t := &Tab{ctx: ctx, Close: func() { cancel(); stop(); listeners.Wait() }}
	if err := chromedp.Do(ctx, chromedp.Navigate("about:blank")); err != nil {
		t.Close()
		return nil, err
	}
	messages, requests := chromedp.Console(ctx), chromedp.Events(ctx, network.RequestWillBeSent)
	listeners.Go(func() {
		for m, err := range messages {
			// A refusal of the sidecar's is the page's to show.
			if err == nil &&
				(m.Type == chromedp.ConsoleException || m.Type == "error" && !strings.Contains(m.URL, "/v1/")) {
				t.note(&t.faults, m.Text+" "+m.URL)
			}
		}
	})
	listeners.Go(func() {
		for r, err := range requests {
			if err == nil {
				t.note(&t.requests, r.Request.URL)
			}
		}
	})
	return t, nil
}

func (t *Tab) note(list *[]string, text string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	*list = append(*list, text)
}

// Faults returns the scripts' errors so far, and the requests for anything but the given prefix.
func (t *Tab) Faults(own string) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Concat(t.faults,
		slices.DeleteFunc(slices.Clone(t.requests), func(url string) bool { return strings.HasPrefix(url, own) }))
}

// Step is an action without a result.
type Step = chromedp.Action[chromedp.Void]

// Do carries out some steps.
func (t *Tab) Do(steps ...Step) error {
	_, err := Get(t, chromedp.Steps(steps...))
	return err
}

// Get returns an action's result, within a minute.
func Get[T any](t *Tab, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(t.ctx, time.Minute)
	defer cancel()
	return chromedp.Run(ctx, action)
}

// Screen sets the window's width and the colour scheme, which is "light" or "dark".
func Screen(width int64, scheme string) Step {
	return chromedp.Steps(
		chromedp.EmulateViewport(width, 900),
		func(ctx context.Context, _ *chromedp.Target) (chromedp.Void, error) {
			_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
			})
			return chromedp.Void{}, err
		},
	)
}

// Shoot saves the whole page as a picture in the folder WEIR_TEST_SHOTS, if that is set.
func (t *Tab) Shoot(name string) error {
	folder := os.Getenv("WEIR_TEST_SHOTS")
	if folder == "" {
		return nil
	}
	image, err := Get(t, chromedp.FullScreenshot(100))
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, name+".png"), image, 0o600)
}

// Roles counts the page's elements by what a screen reader takes them for.
func (t *Tab) Roles() (map[string]int, error) {
	return Get(t, func(ctx context.Context, _ *chromedp.Target) (map[string]int, error) {
		tree, err := chromedp.Call(ctx, accessibility.GetFullAXTree, accessibility.GetFullAXTreeParams{})
		if err != nil {
			return nil, err
		}
		roles := map[string]int{}
		for _, node := range tree.Nodes {
			if !node.Ignored && node.Role != nil {
				roles[strings.Trim(string(node.Role.Value), `"`)]++
			}
		}
		return roles, nil
	})
}

// Holds evaluates a JavaScript expression.
func (t *Tab) Holds(condition string) (bool, error) {
	return Get(t, chromedp.Evaluate[bool]("Boolean("+condition+")"))
}

// Await waits until one is true.
func (t *Tab) Await(condition string) error {
	ctx, cancel := context.WithTimeout(t.ctx, 2*time.Minute)
	defer cancel()
	_, err := rig.Await(ctx, condition, func() (bool, error) { return t.Holds(condition) }, func(met bool) bool {
		return met
	})
	return err
}
