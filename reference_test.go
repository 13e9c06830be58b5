package main

import (
	"flag"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
)

var update = flag.Bool("update", false, "rewrite the generated tables of the manual")

// expectGenerated compares the part of a page between <!--generated:name--> and <!--end--> with what the code gives.
func expectGenerated(t *testing.T, path, name, generated string) {
	t.Helper()
	start, end := "<!--generated:"+name+"-->\n", "\n<!--end-->"
	before, rest, _ := strings.Cut(read(t, path), start)
	present, after, found := strings.Cut(rest, end)
	switch {
	case !found:
		t.Errorf("%s has no generated part %q", path, name)
	case *update:
		if err := os.WriteFile(path, []byte(before+start+generated+end+after), 0o644); err != nil {
			t.Fatal(err)
		}
	case present != generated:
		t.Errorf("the %s in %s are out of date; run go test . -update", name, path)
	}
}

func TestTheReferenceHasEveryCommandKeyFlagAndMetric(t *testing.T) {
	const page = "docs/reference.md"
	expectGenerated(t, page, "commands", commandTable())
	expectGenerated(t, page, "keys", keyTables(config.Loader{}.BlockType()))
	expectGenerated(t, page, "flags", flagTable())
	expectGenerated(t, page, "metrics", metricTable())
}

func commandTable() string {
	return "\n| Command | Job |\n|---|---|\n" + strings.Join(lists.Map(cli.New().Commands(), func(cmd *cobra.Command) string {
		return fmt.Sprintf("| `%s` | %s |\n", cmd.Name(), cmd.Short)
	}), "")
}

func flagTable() string {
	table := "\n| Flag | Default | Meaning |\n|---|---|---|\n"
	cli.New().Flags().VisitAll(func(f *pflag.Flag) {
		value := strings.ReplaceAll("`"+f.DefValue+"`", "``", "none")
		table += fmt.Sprintf("| `--%s` | %s | %s |\n", f.Name, value, strings.ToUpper(f.Usage[:1])+f.Usage[1:])
	})
	return table
}

func metricTable() string {
	return "\n| Metric | Labels | Meaning |\n|---|---|---|\n" + strings.Join(lists.Map(registeredMetrics(), func(m metric) string {
		return fmt.Sprintf("| `%s` | %s | %s |\n", m.name, strings.Join(m.labels, ", "), m.help)
	}), "")
}

// keyTables lists the block's plain keys, and then each key that has keys of its own under a heading.
func keyTables(block reflect.Type) string {
	const head = "\n| Key | Meaning |\n|---|---|\n"
	plain, sections := head, ""
	for _, field := range keysOf(block) {
		key := field.Tag.Get("json")
		if members := keysOf(field.Type); members != nil {
			sections += "\n### " + key + "\n" + head + keyRows("", members)
		} else {
			plain += fmt.Sprintf("| `%s` | %s |\n", key, field.Tag.Get("help"))
		}
	}
	return plain + sections
}

// keyRows gives keys with the same help one row. A type's own keys are listed once, indented under its last use.
func keyRows(indent string, fields []reflect.StructField) string {
	var rows strings.Builder
	var listed []string
	for i, field := range fields {
		help := field.Tag.Get("help")
		if slices.Contains(listed, help) {
			continue
		}
		listed = append(listed, help)
		var names []string
		usedLater := false
		for _, other := range fields[i:] {
			if other.Tag.Get("help") == help {
				names = append(names, other.Tag.Get("json"))
			} else if elementOf(other.Type) == elementOf(field.Type) {
				usedLater = true
			}
		}
		fmt.Fprintf(&rows, "| %s`%s` | %s |\n", indent, strings.Join(names, "`, `"), help)
		if !usedLater {
			rows.WriteString(keyRows(indent+"&emsp;", keysOf(field.Type)))
		}
	}
	return rows.String()
}

// keysOf returns the fields of a struct, or of the struct in a pointer or slice. Any other type has none.
func keysOf(of reflect.Type) []reflect.StructField {
	if of = elementOf(of); of.Kind() == reflect.Struct {
		return slices.Collect(of.Fields())
	}
	return nil
}

func elementOf(of reflect.Type) reflect.Type {
	for of.Kind() == reflect.Pointer || of.Kind() == reflect.Slice {
		of = of.Elem()
	}
	return of
}

type metric struct {
	name, help string
	labels     []string
}

// registeredMetrics returns Lanekeeper's own metrics, sorted by name.
func registeredMetrics() []metric {
	descriptions := make(chan *prometheus.Desc)
	go func() {
		prometheus.DefaultRegisterer.(prometheus.Collector).Describe(descriptions)
		close(descriptions)
	}()
	format := regexp.MustCompile(`fqName: "(lanekeeper_\w+)", help: "(.*?)", .*variableLabels: \{(.*?)\}`)
	var metrics []metric
	for description := range descriptions {
		if match := format.FindStringSubmatch(description.String()); match != nil {
			labels := strings.FieldsFunc(match[3], func(r rune) bool { return r == ',' })
			metrics = append(metrics, metric{name: match[1], help: match[2], labels: labels})
		}
	}
	slices.SortFunc(metrics, func(a, b metric) int { return strings.Compare(a.name, b.name) })
	return metrics
}
