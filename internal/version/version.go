// Package version names the build.
package version

import "runtime/debug"

// String is the module's version as the Go tool recorded it, which for a build
// from a clone holds the commit.
func String() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
