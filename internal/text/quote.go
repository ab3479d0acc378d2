package text

import "strconv"

// Quote shows a value in a message, shortened if it is long.
func Quote(value string) string {
	const limit = 60
	if runes := []rune(value); len(runes) > limit {
		value = string(runes[:limit]) + "..."
	}
	return strconv.Quote(value)
}
