package secure

import (
	"cmp"
	"crypto/md5"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// digest is DIGEST-MD5, of RFC 2831.
type digest struct {
	user, password, uri string
	// ownNonce is random unless a test sets it, and proof is what the server must answer with.
	ownNonce, proof string
}

var (
	directive = regexp.MustCompile(`([\w-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^,\s]*))`)
	escaped   = regexp.MustCompile(`\\(.)`)
)

func parseDirectives(token []byte) map[string]string {
	found := map[string]string{}
	for _, match := range directive.FindAllStringSubmatch(string(token), -1) {
		found[strings.ToLower(match[1])] = escaped.ReplaceAllString(match[2], "$1") + match[3]
	}
	return found
}

func (d *digest) Step(token []byte) ([]byte, bool, error) {
	said := parseDirectives(token)
	switch {
	case token == nil:
		return []byte{}, false, nil
	case d.proof != "" && said["rspauth"] != d.proof:
		return nil, false, errors.New("it does not know the password itself, so it is not the server that it should be")
	case d.proof != "":
		return nil, true, nil
	case said["nonce"] == "":
		return nil, false, errors.New("its challenge is not one of DIGEST-MD5")
	case !slices.Contains(strings.FieldsFunc(cmp.Or(said["qop"], "auth"), func(r rune) bool {
		return r == ',' || r == ' '
	}), "auth"):
		return nil, false, fmt.Errorf("it demands the protection %.40q, and Weir speaks only \"auth\"", said["qop"])
	}

	const count = "00000001"
	realm := said["realm"]
	nonce := said["nonce"]
	own := cmp.Or(d.ownNonce, rand.Text())
	secret := md5.Sum([]byte(latin1(d.user) + ":" + latin1(realm) + ":" + latin1(d.password)))
	hash := func(parts ...string) string { return fmt.Sprintf("%x", md5.Sum([]byte(strings.Join(parts, ":")))) }
	sign := func(method string) string {
		return hash(hash(string(secret[:]), nonce, own), nonce, count, own, "auth", hash(method, d.uri))
	}
	d.proof = sign("")
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace
	const form = `charset=utf-8,username="%s",realm="%s",nonce="%s",nc=%s,cnonce="%s",` +
		`digest-uri="%s",response=%s,qop=auth`
	signature := sign("AUTHENTICATE")
	return fmt.Appendf(nil, form, quote(d.user), quote(realm), quote(nonce), count, own, d.uri, signature), false, nil
}

// latin1 is how the standard has text hashed, if that encoding holds all of it.
func latin1(s string) string {
	var narrow []byte
	for _, r := range s {
		if r > unicode.MaxLatin1 {
			return s
		}
		narrow = append(narrow, byte(r))
	}
	return string(narrow)
}
