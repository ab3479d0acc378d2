package secure

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/jcmturner/gokrb5/v8/config"

	"github.com/weir-sidecar/weir/internal/text"
)

const (
	largestKrb5Conf = 1 << 20
	mostIncludes    = 256
)

var (
	includeLine  = regexp.MustCompile(`^include(dir)?\s+(.+)$`)
	includedName = regexp.MustCompile(`^[\w-]+$|^[^.].*\.conf$`)
	// Only these settings matter to a login from a keytab, and the library refuses good values of some others.
	usefulDefault = regexp.MustCompile(`^(default_realm|dns_lookup_kdc|udp_preference_limit|clockskew)\s*=`)
)

// readKrb5Conf adds to the library what distributions rely on: includes, and sections that come twice.
func readKrb5Conf(path string) (*config.Config, error) {
	sections, filesLeft := map[string][]string{}, mostIncludes
	if err := gatherSections(path, sections, &filesLeft); err != nil {
		return nil, err
	}
	var whole strings.Builder
	for _, name := range []string{"[libdefaults]", "[realms]", "[domain_realm]"} {
		fmt.Fprintln(&whole, name)
		for _, line := range sections[name] {
			if name != "[libdefaults]" || usefulDefault.MatchString(line) {
				fmt.Fprintln(&whole, line)
			}
		}
	}
	settings, err := config.NewFromString(whole.String())
	if _, passedOver := errors.AsType[config.UnsupportedDirective](err); err != nil && !passedOver {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return settings, nil
}

func gatherSections(path string, sections map[string][]string, filesLeft *int) error {
	data, err := text.ReadFile(path, largestKrb5Conf)
	if *filesLeft--; err != nil {
		return fmt.Errorf("%s: %w", path, err)
	} else if len(data) > largestKrb5Conf || *filesLeft < 0 {
		return fmt.Errorf("%s: Kerberos's settings are over the limit of %d files of %d MiB", path, mostIncludes, largestKrb5Conf>>20)
	}
	section := ""
	for line := range strings.Lines(text.Decode(data)) {
		line = strings.TrimSpace(line)
		include := includeLine.FindStringSubmatch(line)
		switch {
		case strings.HasPrefix(line, "["):
			section = line[:strings.Index(line, "]")+1]
		case include == nil:
			sections[section] = append(sections[section], line)
		case include[1] == "":
			err = gatherSections(include[2], sections, filesLeft)
		default:
			files, _ := filepath.Glob(filepath.Join(include[2], "*"))
			for _, file := range files {
				if err == nil && includedName.MatchString(filepath.Base(file)) {
					err = gatherSections(file, sections, filesLeft)
				}
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
