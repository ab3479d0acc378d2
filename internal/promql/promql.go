// Package promql puts a topology's name into a Prometheus query, as text that can never be read as PromQL.
package promql

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var (
	// token matches a comment, a string with the label matcher's operator before it if there is one, or a variable.
	token = regexp.MustCompile(`#[^\r\n]*|(?:(=~|!~|!=|=)\s*)?("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|` + "`[^`]*`" +
		`)|\$\{?\w+\}?`)
	variable    = regexp.MustCompile(`\$[A-Za-z_]\w*|\$\{\w+\}`)
	placeholder = regexp.MustCompile(`\$topology\b|\$\{topology\}`)
)

// NamesTopology reports whether a query differs from one topology to the next.
func NamesTopology(query string) bool { return placeholder.MatchString(query) }

// Expand replaces $topology and ${topology}, which may stand only in the value of a label matcher.
// Whether it fails does not depend on the name.
func Expand(query, topology string) (string, error) {
	var failure error
	expanded := token.ReplaceAllStringFunc(query, func(text string) string {
		parts := token.FindStringSubmatch(text)
		replaced, err := expandToken(text, parts[1], parts[2], topology)
		failure = cmp.Or(failure, err)
		return replaced
	})
	return expanded, failure
}

func expandToken(text, operator, literal, topology string) (string, error) {
	switch {
	case text[0] == '#':
		return text, nil
	case operator == "" && placeholder.MatchString(text):
		return "", errors.New(`$topology may stand only in the value of a label matcher, as in {topology="$topology"}`)
	case operator == "" && literal != "":
		// That of label_replace has variables of its own.
		return text, nil
	}
	for _, name := range variable.FindAllString(text, -1) {
		if !placeholder.MatchString(name) {
			return "", fmt.Errorf("%s has no value: the only variable is $topology, or ${topology}", name)
		}
	}
	if !placeholder.MatchString(text) {
		return text, nil
	}
	value, err := unquote(literal)
	if strings.HasSuffix(operator, "~") {
		topology = "(?:" + regexp.QuoteMeta(topology) + ")"
	}
	return operator + strconv.Quote(placeholder.ReplaceAllLiteralString(value, topology)), err
}

// unquote is strconv.Unquote, but PromQL also has strings in single quotes.
func unquote(literal string) (string, error) {
	quote, rest := literal[0], literal[1:len(literal)-1]
	if quote == '`' {
		return rest, nil
	}
	var value strings.Builder
	for rest != "" {
		r, _, tail, err := strconv.UnquoteChar(rest, quote)
		if err != nil {
			return "", fmt.Errorf("the string %s has a backslash that escapes nothing; write two", literal)
		}
		value.WriteRune(r)
		rest = tail
	}
	return value.String(), nil
}
