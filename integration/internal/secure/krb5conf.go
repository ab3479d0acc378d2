package secure

import (
	"cmp"
	"fmt"
	"net"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"

	"github.com/weir-sidecar/weir/internal/text"
)

const (
	maxKrb5Conf = 1 << 20
	maxIncludes = 256
)

var (
	includeLine  = regexp.MustCompile(`^include(dir)?\s+(.+)$`)
	includedName = regexp.MustCompile(`^[\w-]+$|^[^.].*\.conf$`)
)

// profile holds the values of each setting in order, by its path, such as "realms/A.TEST/kdc".
type profile map[string][]string

func (p profile) first(path string) string { return cmp.Or(p[path]...) }

// readKrb5Conf takes the few settings that a login from a keytab needs. The library's own reader
// knows no includes, refuses or panics on blocks that distributions ship, and lets the last value count.
func readKrb5Conf(path string) (*config.Config, error) {
	found, filesLeft := profile{}, maxIncludes
	if err := found.read(path, &filesLeft); err != nil {
		return nil, err
	}
	c := config.New()
	d := &c.LibDefaults
	d.DefaultRealm = found.first("libdefaults/default_realm")
	d.DNSLookupKDC = !slices.Contains([]string{"false", "no", "n", "nil", "0", "off"},
		strings.ToLower(found.first("libdefaults/dns_lookup_kdc")))
	if limit, err := strconv.Atoi(found.first("libdefaults/udp_preference_limit")); err == nil {
		d.UDPPreferenceLimit = max(limit, 1)
	}
	aes := []int32{
		etypeID.AES256_CTS_HMAC_SHA1_96,
		etypeID.AES128_CTS_HMAC_SHA1_96,
		etypeID.AES256_CTS_HMAC_SHA384_192,
		etypeID.AES128_CTS_HMAC_SHA256_128,
	}
	d.DefaultTktEnctypeIDs = aes
	d.DefaultTGSEnctypeIDs = aes
	d.PermittedEnctypeIDs = aes
	for key, values := range found {
		if parts := strings.Split(key, "/"); len(parts) == 3 && parts[0] == "realms" && parts[2] == "kdc" {
			realm := config.Realm{Realm: parts[1]}
			for _, kdc := range values {
				kdc = strings.TrimPrefix(strings.TrimPrefix(kdc, "tcp/"), "udp/")
				if _, _, err := net.SplitHostPort(kdc); err != nil {
					kdc = net.JoinHostPort(strings.Trim(kdc, "[]"), "88")
				}
				realm.KDC = append(realm.KDC, kdc)
			}
			c.Realms = append(c.Realms, realm)
		}
	}
	return c, nil
}

func (p profile) read(path string, filesLeft *int) error {
	data, err := text.ReadFile(path, maxKrb5Conf)
	*filesLeft--
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	} else if len(data) > maxKrb5Conf || *filesLeft < 0 {
		return fmt.Errorf("%s: Kerberos's settings are over the limit of %d files of %d MiB",
			path, maxIncludes, maxKrb5Conf>>20)
	}
	// within is the section and the open blocks, and lastKey names a block whose brace has a line of its own.
	within, lastKey := []string{""}, ""
	for line := range strings.Lines(text.Decode(data)) {
		line = strings.TrimSpace(line)
		key, value, assigns := strings.Cut(line, "=")
		key, value = strings.TrimRight(key, " \t*"), strings.Trim(value, " \t\"")
		switch include := includeLine.FindStringSubmatch(line); {
		case line == "" || line[0] == '#' || line[0] == ';':
		case line[0] == '[':
			within = []string{strings.Trim(line, "[]* \t")}
		case line[0] == '}':
			within = within[:max(1, len(within)-1)]
		case line[0] == '{':
			within = append(within, lastKey)
		case include != nil:
			if err := p.include(include[2], include[1] != "", filesLeft); err != nil {
				return err
			}
		case strings.HasPrefix(value, "{"):
			within = append(within, key)
		case assigns && len(within) <= 2:
			name := strings.Join(within, "/") + "/" + key
			if words := strings.Fields(value); len(words) > 0 {
				p[name] = append(p[name], words[0])
			}
			lastKey = key
		}
	}
	return nil
}

func (p profile) include(path string, isFolder bool, filesLeft *int) error {
	if !isFolder {
		return p.read(path, filesLeft)
	}
	files, _ := filepath.Glob(filepath.Join(path, "*"))
	for _, file := range files {
		if includedName.MatchString(filepath.Base(file)) {
			if err := p.read(file, filesLeft); err != nil {
				return err
			}
		}
	}
	return nil
}
