// Package prose words the figures in policies' explanations.
package prose

import (
	"fmt"
	"math"
	"strconv"
)

// Rate writes tuples per second.
func Rate(perSecond float64) string {
	if perSecond >= 0.001 && perSecond < 10 {
		return fmt.Sprintf("%.2g/s", perSecond)
	}
	return fmt.Sprintf("%.0f/s", perSecond)
}

// RateAndAverage writes a rate as the status shows it, and the average that a policy goes by if that clearly differs.
func RateAndAverage(latest, average float64) string {
	const clearly = 0.05
	if math.Abs(latest-average) <= clearly*average {
		return Rate(latest)
	}
	return fmt.Sprintf("%s (%s on average)", Rate(latest), Rate(average))
}

// Plural writes a count of something whose plural takes an s.
func Plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Round keeps so many significant digits.
func Round(x float64, digits int) float64 {
	short, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', digits, 64), 64)
	return short
}
