package text

import "strings"

// IsTopic reports whether Kafka takes a name for a topic's.
func IsTopic(name string) bool {
	const longest, allowed = 249, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
	return name != "" && len(name) <= longest && strings.Trim(name, allowed) == ""
}
