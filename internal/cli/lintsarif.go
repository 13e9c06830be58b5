package cli

import (
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/lint"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/version"
)

// sarifText escapes what SARIF reads as a link or a placeholder.
var sarifText = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}")

// writeLintSARIF writes the parts of SARIF 2.1.0 that code scanning needs.
func writeLintSARIF(w io.Writer, report lint.Report) error {
	type object = resource.Object
	rules, results := []object{}, []object{}
	for _, finding := range report.Findings {
		if !slices.ContainsFunc(rules, func(rule object) bool { return rule["id"] == finding.Check }) {
			rules = append(rules, object{"id": finding.Check})
		}
		results = append(results, object{
			"ruleId":    finding.Check,
			"level":     finding.Severity,
			"message":   object{"text": sarifText.Replace(sentence(finding))},
			"locations": sarifLocations(finding.File, finding.Line),
		})
	}
	driver := object{"name": "lanekeeper", "version": version.Version, "rules": rules}
	run := object{"tool": object{"driver": driver}, "results": results}
	var notes []object
	for _, passed := range report.PassedOver {
		notes = append(notes, object{
			"level": "note", "message": object{"text": sarifText.Replace(note(passed))},
			"locations": sarifLocations(passed.File, passed.Line),
		})
	}
	if len(notes) > 0 {
		run["invocations"] = []object{{"executionSuccessful": true, "toolExecutionNotifications": notes}}
	}
	return new(format("json")).write(w, object{"version": "2.1.0", "runs": []object{run}})
}

func sarifLocations(file string, line int) []resource.Object {
	return []resource.Object{{"physicalLocation": resource.Object{
		"artifactLocation": resource.Object{"uri": fileURI(file)},
		"region":           resource.Object{"startLine": line},
	}}}
}

func fileURI(path string) string {
	uri := url.URL{Path: filepath.ToSlash(filepath.Clean(path))}
	if filepath.IsAbs(path) {
		uri.Scheme, uri.Path = "file", "/"+strings.TrimPrefix(uri.Path, "/")
	}
	return uri.String()
}
