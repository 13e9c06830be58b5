package version

import (
	"os"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
)

func TestABuildWithoutLinkerFlagsIsNamedByWhatGoRecorded(t *testing.T) {
	const (
		revision = "0123456789abcdef0123456789abcdef01234567"
		pseudo   = "v0.0.0-20260102030405-0123456789ab"
	)
	clone := []debug.BuildSetting{{Key: "vcs", Value: "git"}, {Key: "vcs.revision", Value: revision}}
	for name, c := range map[string]struct {
		module          string
		settings        []debug.BuildSetting
		version, commit string
	}{
		"a clone at a tag":      {"v1.2.3", clone, "v1.2.3", revision},
		"an edited clone":       {pseudo + "+dirty", clone, pseudo + "+dirty", revision},
		"a tag from a proxy":    {"v1.2.3", nil, "v1.2.3", ""},
		"a commit from a proxy": {pseudo, nil, pseudo, "0123456789ab"},
		"a source archive":      {"(devel)", nil, "", ""},
	} {
		version, commit := recorded(&debug.BuildInfo{Main: debug.Module{Version: c.module}, Settings: c.settings})
		if version != c.version || commit != c.commit {
			t.Errorf("%s: got %q and %q, want %q and %q", name, version, commit, c.version, c.commit)
		}
	}
}

func TestTheControllersListedAreThoseThatTheTestsBuild(t *testing.T) {
	var built []string
	for pattern, file := range map[string]string{
		`(?m)^OLD_CONTROLLERS \?= (.*)$`:           "../../Makefile",
		`(?m)^NEW_CONTROLLER \?= (.*)$`:            "../../Makefile",
		`github.com/argoproj/argo-rollouts (v\S+)`: "../../e2e/go.mod",
	} {
		text, err := os.ReadFile(file)
		match := regexp.MustCompile(pattern).FindSubmatch(text)
		if match == nil {
			t.Fatalf("%s names no controller: %v", file, err)
		}
		built = append(built, strings.Fields(string(match[1]))...)
	}
	slices.Sort(built)
	if !slices.Equal(built, slices.Sorted(slices.Values(ArgoRollouts))) {
		t.Errorf("ArgoRollouts lists %v, but the tests build %v", ArgoRollouts, built)
	}
}
