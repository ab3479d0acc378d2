// Package release says which build of Weir this is.
package release

import "runtime/debug"

// version is set by "make build", through the linker.
var version string

// Version falls back on that of the main module, which in a vendor's program is the vendor's.
func Version() string {
	if build, ok := debug.ReadBuildInfo(); ok && version == "" {
		return build.Main.Version
	}
	return version
}
