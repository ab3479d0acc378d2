package trace

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// The two orders of a date such as 01/02/2024.
const dayFirst, monthFirst = 0, 1

// stamp is a timestamp whose day and month may yet be swapped.
type stamp struct {
	// instants has one for each order, which is zero if the order does not fit.
	instants         [2]time.Time
	shortYear, zoned bool
}

// The date and the clock are read apart, as a layout for each pairing would make hundreds.
var (
	clockPattern = regexp.MustCompile(`(?:^|[ t_,])(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))? *(?:([ap])\.?m\.?)? *` +
		`((?:z|utc|gmt)?(?:([-+])(\d\d?):?(\d\d)?)?(?: utc)?)( \d{4})?$`)
	// datePattern keeps a row of numbers, such as 1,2.50, from passing for a date.
	datePattern = regexp.MustCompile(`[a-z]{3}|-.*-|/.*/|\..*\.`)
	// filler is what a layout has no place for: weekdays, "at", the end of an ordinal, and the t of "Sept".
	filler = regexp.MustCompile(`\b(?:at|(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*)\b|(\d)(?:st|nd|rd|th)\b|(sep)t\b`)

	plainLayouts = []string{
		"2006 1 2", "2006 Jan 2", "2 Jan 2006", "2 Jan 06", "Jan 2 2006", "Jan 2 06",
		"2006 January 2", "2 January 2006", "2 January 06", "January 2 2006", "January 2 06",
	}
	dateLayouts = [2][]string{
		dayFirst:   append([]string{"2 1 2006", "2 1 06"}, plainLayouts...),
		monthFirst: append([]string{"1 2 2006", "1 2 06"}, plainLayouts...),
	}
)

func isStamp(cell string) bool {
	_, ok := parseStamp(cell)
	return ok
}

func isClock(cell string) bool { return isStamp("2000-01-01 "+cell) && strings.Contains(cell, ":") }

func parseStamp(cell string) (s stamp, ok bool) {
	// The commonest spellings come first for speed; the compact ones have no other way in.
	for _, layout := range []string{time.DateTime, time.RFC3339, "20060102T150405Z0700", "20060102T150405"} {
		if at, err := time.Parse(layout, cell); err == nil {
			return stamp{instants: [2]time.Time{at, at}, zoned: strings.Contains(layout, "Z")}, true
		}
	}
	date, clock, valid := strings.ToLower(cell), time.Duration(0), true
	if m := clockPattern.FindStringSubmatch(date); m != nil {
		clock, valid = parseClock(m)
		s.zoned = m[5] != ""
		date = strings.TrimSuffix(date, m[0]) + m[9] // Unix's date puts the year last
	}
	if !valid || !datePattern.MatchString(date) {
		return s, false
	}
	isMark := func(r rune) bool { return strings.ContainsRune("-/., ", r) }
	date = strings.Join(strings.FieldsFunc(filler.ReplaceAllString(date, "$1$2"), isMark), " ")
	for order, layouts := range dateLayouts {
		for _, layout := range layouts {
			if at, err := time.Parse(layout, date); err == nil {
				s.instants[order], s.shortYear, ok = at.Add(clock), strings.HasSuffix(layout, " 06"), true
				break
			}
		}
	}
	return s, ok
}

// parseClock takes a match of clockPattern, and returns the time since midnight less the zone's offset.
func parseClock(m []string) (_ time.Duration, valid bool) {
	hour, minute, half := whole(m[1]), whole(m[2]), m[4]
	seconds, _ := time.ParseDuration(strings.Replace(m[3], ",", ".", 1) + "s") // 0 if left out
	switch {
	case half != "" && hour > 12, minute >= 60, seconds >= time.Minute:
		return 0, false
	case half == "a":
		hour %= 12
	case half == "p":
		hour = hour%12 + 12
	}
	clock := time.Duration(hour*60+minute)*time.Minute + seconds
	offset := time.Duration(whole(m[6]+m[7])*60+whole(m[6]+m[8])) * time.Minute
	return clock - offset, clock <= 24*time.Hour
}

// whole reads digits that are known to be few, or none.
func whole(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}
