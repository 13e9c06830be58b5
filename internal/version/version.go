// Package version names this build.
package version

import (
	"cmp"
	"regexp"
	"runtime/debug"
)

// Version and Commit are set by the linker in a release. Otherwise they come
// from what the go command recorded, or are "dev" and "unknown".
var (
	Version string
	Commit  string
)

// ArgoRollouts lists the controllers that the end-to-end tests run under, oldest first.
var ArgoRollouts = []string{"v1.8.5", "v1.9.2", "v1.10.1", "v1.11.0"}

func init() {
	var version, commit string
	if info, ok := debug.ReadBuildInfo(); ok {
		version, commit = recorded(info)
	}
	Version, Commit = cmp.Or(Version, version, "dev"), cmp.Or(Commit, commit, "unknown")
}

var pseudoVersion = regexp.MustCompile(`\d{14}-([0-9a-f]{12})$`)

// recorded returns what the go command knew of the source, and "" for what it did not.
func recorded(info *debug.BuildInfo) (version, commit string) {
	if info.Main.Version != "(devel)" {
		version = info.Main.Version
	}
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			return version, setting.Value
		}
	}
	// A module from a proxy has no repository, but an untagged one has its commit in its version.
	if match := pseudoVersion.FindStringSubmatch(version); match != nil {
		commit = match[1]
	}
	return version, commit
}
