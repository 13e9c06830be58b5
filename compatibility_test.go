package main

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
)

func TestNoPublicNameIsRemoved(t *testing.T) {
	const list = "testdata/public-names.txt"
	present := publicNames(t)
	checked := 0
	for line := range strings.Lines(read(t, list)) {
		name := strings.TrimSpace(line)
		if name == "" || strings.HasPrefix(name, "#") {
			continue
		}
		checked++
		if !slices.Contains(present, name) {
			t.Errorf("%q is gone, and users depend on it; restore it", name)
		}
	}
	if checked == 0 {
		t.Errorf("%s lists no name", list)
	}
}

// publicNames lists all that a user can name, in the format of testdata/public-names.txt.
func publicNames(t *testing.T) []string {
	t.Helper()
	root := cli.New()
	root.InitDefaultCompletionCmd()
	names := slices.Concat(commandNames(t, root), variableNames(t), configKeys(t), metricNames())
	for _, id := range (config.Loader{}).CheckIDs() {
		names = append(names, "check "+id)
	}
	return names
}

// commandNames lists a command, its flags and their variables, and the same for its subcommands.
func commandNames(t *testing.T, cmd *cobra.Command) []string {
	t.Helper()
	command := cmd.CommandPath()
	names := []string{"command " + command}
	_ = cmd.InheritedFlags() // It adds the parents' persistent flags to cmd.Flags().
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		names = append(names, "flag "+command+" --"+flag.Name)
		if flag.Shorthand != "" {
			names = append(names, "flag "+command+" --"+flag.Name+" -"+flag.Shorthand)
		}
		variable := "LANEKEEPER_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if readsVariable(t, cmd, flag, variable) {
			names = append(names, "variable "+command+" "+variable)
		}
	})
	for _, child := range cmd.Commands() {
		names = append(names, commandNames(t, child)...)
	}
	return names
}

// readsVariable sets the variable, and reports whether the command then sets the flag or rejects the value.
func readsVariable(t *testing.T, cmd *cobra.Command, flag *pflag.Flag, variable string) bool {
	t.Helper()
	t.Setenv(variable, cmp.Or(flag.DefValue, "json"))
	defer t.Setenv(variable, "")
	err := cmd.Root().PersistentPreRunE(cmd, nil)
	return flag.Changed || err != nil && strings.Contains(err.Error(), variable)
}

// variableNames lists the variables that the source reads by name.
func variableNames(t *testing.T) []string {
	t.Helper()
	lookup := regexp.MustCompile(`os\.(?:Getenv|LookupEnv)\("(\w+)"\)`)
	var names []string
	err := filepath.WalkDir("internal", func(file string, _ fs.DirEntry, err error) error {
		if err != nil || !isSource(file) {
			return err
		}
		for _, match := range lookup.FindAllStringSubmatch(read(t, file), -1) {
			names = append(names, "variable "+match[1])
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return names
}

func isSource(file string) bool {
	return strings.HasSuffix(file, ".go") && !strings.HasSuffix(file, "_test.go")
}

// jsonSchema is the part of JSON Schema that leads to keys.
type jsonSchema struct {
	Ref         string `json:"$ref"`
	AnyOf       []jsonSchema
	Items       *jsonSchema
	Properties  map[string]jsonSchema
	Definitions map[string]jsonSchema
}

// configKeys reads the schema, which a test of internal/config keeps equal to the decoder.
func configKeys(t *testing.T) []string {
	t.Helper()
	var root jsonSchema
	err := json.Unmarshal([]byte(read(t, "deploy/config.schema.json")), &root)
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	var walk func(prefix string, schema jsonSchema)
	walk = func(prefix string, schema jsonSchema) {
		if schema.Ref != "" {
			walk(prefix, root.Definitions[path.Base(schema.Ref)])
		}
		if schema.Items != nil {
			walk(prefix, *schema.Items)
		}
		for _, choice := range schema.AnyOf {
			walk(prefix, choice)
		}
		for key, property := range schema.Properties {
			names = append(names, "key "+prefix+key)
			walk(prefix+key+".", property)
		}
	}
	walk("", root)
	return names
}

// metricNames lists each registered metric, and each of its labels.
func metricNames() []string {
	var names []string
	for _, metric := range registeredMetrics() {
		names = append(names, "metric "+metric.name)
		for _, label := range metric.labels {
			names = append(names, "metric "+metric.name+" "+label)
		}
	}
	return names
}
