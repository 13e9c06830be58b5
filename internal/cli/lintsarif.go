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
		location := object{
			"artifactLocation": object{"uri": fileURI(finding.File)},
			"region":           object{"startLine": finding.Line},
		}
		results = append(results, object{
			"ruleId":    finding.Check,
			"level":     finding.Severity,
			"message":   object{"text": sarifText.Replace(sentence(finding))},
			"locations": []object{{"physicalLocation": location}},
		})
	}
	driver := object{"name": "lanekeeper", "version": version.Version, "rules": rules}
	run := object{"tool": object{"driver": driver}, "results": results}
	return new(format("json")).write(w, object{"version": "2.1.0", "runs": []object{run}})
}

func fileURI(path string) string {
	uri := url.URL{Path: filepath.ToSlash(filepath.Clean(path))}
	if filepath.IsAbs(path) {
		uri.Scheme, uri.Path = "file", "/"+strings.TrimPrefix(uri.Path, "/")
	}
	return uri.String()
}
