package trace

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// stamp is a timestamp whose day and month may yet be swapped.
type stamp struct {
	year, month, day              int
	clock                         time.Duration // since midnight, less the zone's offset
	eitherOrder, shortYear, zoned bool
}

// A layout for each pairing of date, clock and zone would be hundreds, tried on every row.
var (
	clockPattern = regexp.MustCompile(`(?:^|[ t_,])(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))? *(?:([ap])\.?m\.?)? *` +
		`((?:z|utc|gmt)?(?:([-+])(\d\d?):?(\d\d)?)?(?: utc)?)( \d{4})?$`)
	ordinal = regexp.MustCompile(`^(\d\d?)(?:st|nd|rd|th)$`)
)

func isStamp(cell string) bool {
	_, ok := parseStamp(cell)
	return ok
}

func isClock(cell string) bool { return isStamp("2000-01-01 "+cell) && strings.Contains(cell, ":") }

func parseStamp(cell string) (stamp, bool) {
	// The commonest spellings come first for speed; the compact ones have no other way in.
	for _, layout := range []string{time.DateTime, time.RFC3339, "20060102T150405Z0700", "20060102T150405"} {
		if at, err := time.Parse(layout, cell); err == nil {
			year, month, day := at.UTC().Date()
			clock := at.Sub(time.Date(year, month, day, 0, 0, 0, 0, time.UTC))
			return stamp{
				year:  year,
				month: int(month),
				day:   day,
				clock: clock,
				zoned: strings.Contains(layout, "Z"),
			}, true
		}
	}
	var s stamp
	date := strings.ToLower(cell)
	if m := clockPattern.FindStringSubmatch(date); m != nil {
		if !s.setClock(m) {
			return s, false
		}
		date = strings.TrimSuffix(date, m[0]) + m[9] // Unix's date puts the year last
	}
	if !s.setDate(date) {
		return s, false
	}
	_, dayFirst := s.instant(false)
	_, monthFirst := s.instant(true)
	return s, dayFirst || monthFirst
}

// setClock takes a match of clockPattern.
func (s *stamp) setClock(m []string) bool {
	hour, minute, half := whole(m[1]), whole(m[2]), m[4]
	seconds, _ := time.ParseDuration(strings.Replace(m[3], ",", ".", 1) + "s") // 0 if left out
	if half != "" {
		if hour > 12 {
			return false
		}
		hour %= 12
		if half == "p" {
			hour += 12
		}
	}
	s.clock = time.Duration(hour*60+minute)*time.Minute + seconds
	valid := s.clock <= 24*time.Hour && minute < 60 && seconds < time.Minute
	offset := time.Duration(whole(m[7])*60+whole(m[8])) * time.Minute
	if m[6] == "-" {
		offset = -offset
	}
	s.clock -= offset
	s.zoned = m[5] != ""
	return valid
}

func (s *stamp) setDate(date string) bool {
	var parts []string
	for _, word := range strings.FieldsFunc(date, func(r rune) bool { return strings.ContainsRune("-/., ", r) }) {
		switch {
		case len(word) <= 4 && strings.Trim(word, "0123456789") == "":
			parts = append(parts, word)
		case ordinal.MatchString(word):
			parts = append(parts, word[:len(word)-2])
		case s.month == 0 && monthOf(word) > 0:
			s.month = monthOf(word)
		case word != "at" && !isWeekday(word):
			return false
		}
	}
	named := s.month != 0
	if named && len(parts) != 2 || !named && (len(parts) != 3 || !isDelimited(date)) {
		return false
	}
	yearFirst := len(parts[0]) == 4
	if yearFirst {
		slices.Reverse(parts)
	}
	year := parts[len(parts)-1]
	s.day = whole(parts[0])
	s.year = whole(year)
	s.shortYear = len(year) == 2
	if !named {
		s.month, s.eitherOrder = whole(parts[1]), !yearFirst
	}
	if s.shortYear {
		s.year = 1969 + (s.year+31)%100 // as POSIX does: 1969 to 2068
	}
	return s.shortYear || len(year) == 4
}

// isDelimited keeps a row of numbers, such as 1,2.50, from passing for a date.
func isDelimited(date string) bool {
	return strings.Count(date, "-") == 2 || strings.Count(date, "/") == 2 || strings.Count(date, ".") >= 2
}

func (s stamp) instant(monthFirst bool) (time.Time, bool) {
	if monthFirst && s.eitherOrder {
		s.day, s.month = s.month, s.day
	}
	date := time.Date(s.year, time.Month(s.month), s.day, 0, 0, 0, 0, time.UTC)
	return date.Add(s.clock), date.Day() == s.day && int(date.Month()) == s.month
}

func monthOf(word string) int {
	for m := time.January; m <= time.December; m++ {
		if abbreviates(word, m.String()) {
			return int(m)
		}
	}
	return 0
}

func isWeekday(word string) bool {
	for d := time.Sunday; d <= time.Saturday; d++ {
		if abbreviates(word, d.String()) {
			return true
		}
	}
	return false
}

func abbreviates(word, name string) bool {
	return len(word) >= 3 && len(word) <= len(name) && strings.EqualFold(word, name[:len(word)])
}

// whole reads digits that are known to be few, or none.
func whole(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}
