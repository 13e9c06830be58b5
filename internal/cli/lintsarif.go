package cli

import (
	"cmp"
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/checks"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/lint"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/version"
)

const sarifSchema = "https://json.schemastore.org/sarif-2.1.0.json"

// sarifText escapes what SARIF reads as a link or a placeholder.
var sarifText = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}")

// writeLintSARIF writes the parts of SARIF 2.1.0 that code scanning needs.
func writeLintSARIF(w io.Writer, report lint.Report) error {
	type object = resource.Object
	rules, results := []object{}, []object{}
	for _, finding := range report.Findings {
		if !slices.ContainsFunc(rules, func(rule object) bool { return rule["id"] == finding.Check }) {
			rules = append(rules, sarifRule(finding.Check))
		}
		results = append(results, object{
			"ruleId":    finding.Check,
			"level":     finding.Severity,
			"message":   object{"text": sarifText.Replace(findingText(finding))},
			"locations": sarifLocations(finding.File, finding.Line),
		})
	}
	driver := object{"name": "lanekeeper", "version": version.Version, "rules": rules}
	run := object{"tool": object{"driver": driver}, "results": results}
	var notes []object
	for _, passed := range report.PassedOver {
		notes = append(notes, object{
			"level": "note", "message": object{"text": sarifText.Replace(passedOverText(passed))},
			"locations": sarifLocations(passed.File, passed.Line),
		})
	}
	if len(notes) > 0 {
		run["invocations"] = []object{{"executionSuccessful": true, "toolExecutionNotifications": notes}}
	}
	return new(format("json")).write(w, object{"$schema": sarifSchema, "version": "2.1.0", "runs": []object{run}})
}

// sarifRule returns the texts that code scanning shows with an alert.
func sarifRule(id string) resource.Object {
	summary := summaryOf(id)
	plain := sarifText.Replace(strings.ReplaceAll(summary, "`", ""))
	first, _, _ := strings.Cut(plain, ". ")
	return resource.Object{
		"id":               id,
		"shortDescription": resource.Object{"text": strings.TrimSuffix(first, ".") + "."},
		"fullDescription":  resource.Object{"text": plain},
		"help":             resource.Object{"text": plain, "markdown": summary},
	}
}

// summaryOf is what the manual says of a check.
func summaryOf(id string) string {
	summaries := map[string]string{}
	for _, check := range checks.OfLint() {
		summaries[check.ID] = check.Summary
	}
	for _, check := range checks.OfRollout() {
		summaries[check.ID] = check.Summary
	}
	ofObjects := checks.Refusals()
	for _, definition := range (config.Loader{}).Definitions() {
		ofObjects = append(ofObjects, definition.Checks...)
	}
	for _, check := range ofObjects {
		summaries[check.ID] = check.Summary
	}
	return cmp.Or(summaries[id], id)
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
