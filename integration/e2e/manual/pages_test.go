// Package manual_test holds the README and docs/ to the product.
//
// Nothing here contacts an address that the manual names. A command that would is only parsed, and
// the sidecars that the others talk to run on the simulator, on a port of their own.
package manual_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const repository = "../../.."

var (
	fence = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	span  = regexp.MustCompile("`([^`]+)`")
)

type page struct {
	// name is its path from the repository's root.
	name string
	// prose is its text without the fenced blocks.
	prose string
	// blocks are those, by their language.
	blocks map[string][]string
}

func newPage(name, text string) page {
	p := page{name: name, prose: fence.ReplaceAllString(text, ""), blocks: map[string][]string{}}
	for _, block := range fence.FindAllStringSubmatch(text, -1) {
		p.blocks[block[1]] = append(p.blocks[block[1]], block[2])
	}
	return p
}

func readPage(t *testing.T, name string) page {
	t.Helper()
	return newPage(name, read(t, filepath.Join(repository, name)))
}

func readManual(t *testing.T) []page {
	t.Helper()
	pages := []page{readPage(t, "README.md")}
	entries, err := os.ReadDir(filepath.Join(repository, "docs"))
	check(t, err)
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".md" {
			pages = append(pages, readPage(t, "docs/"+entry.Name()))
		}
	}
	return pages
}

// spans returns the code within its sentences and tables.
func (p page) spans() []string { return captures(span, p.prose) }

// mentions says whether a name is a whole word of one of its spans.
func (p page) mentions(name string) bool {
	return slices.ContainsFunc(p.spans(),
		regexp.MustCompile(`(^|[^\w-])`+regexp.QuoteMeta(name)+`($|[^\w-])`).MatchString)
}

// anchors returns those of its headings, as GitHub spells them.
func (p page) anchors() (anchors []string) {
	punctuation := regexp.MustCompile(`[^\pL\pN _-]`)
	for _, heading := range captures(regexp.MustCompile(`(?m)^#+ (.*)$`), p.prose) {
		anchors = append(anchors,
			strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading), ""), " ", "-"))
	}
	return anchors
}

func (p page) links() []string { return captures(regexp.MustCompile(`\]\(([^)]*)\)`), p.prose) }

func TestEveryRelativeLinkResolves(t *testing.T) {
	for _, p := range readManual(t) {
		for _, link := range p.links() {
			if strings.Contains(link, "://") {
				continue
			}
			path, anchor, anchored := strings.Cut(link, "#")
			target := p.name
			if path != "" {
				target = filepath.Join(filepath.Dir(p.name), path)
			}
			if _, err := os.Stat(filepath.Join(repository, target)); err != nil || !filepath.IsLocal(target) {
				t.Errorf("%s links to %s, which is not in the repository", p.name, link)
			} else if anchored && !slices.Contains(readPage(t, target).anchors(), anchor) {
				t.Errorf("%s links to %s, and there is no such heading", p.name, link)
			}
		}
	}
}

func TestTheReadmeLinksToEveryPage(t *testing.T) {
	pages := readManual(t)
	for _, p := range pages[1:] {
		if !slices.Contains(pages[0].links(), p.name) {
			t.Errorf("it lacks %s", p.name)
		}
	}
}

func captures(pattern *regexp.Regexp, text string) (found []string) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	return string(text)
}
