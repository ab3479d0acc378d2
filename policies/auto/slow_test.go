//go:build slow

package auto_test

func init() { runLong = (*world).run }
