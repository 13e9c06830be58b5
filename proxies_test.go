package main

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/proxy"
)

func proxyTables() string {
	var table, notes strings.Builder
	var others []string
	answers := map[proxy.Support]string{proxy.Yes: "yes", proxy.No: "no", proxy.InLaterVersions: "in later versions"}
	for _, p := range proxy.All() {
		if p.Router == "" {
			others = append(others, p.Name)
			continue
		}
		mirror := answers[cmp.Or(p.Mirror.Is, p.MirrorPercent.Is)]
		fmt.Fprintf(&table, "| %s | `%s` | %s | %s | %s |\n", p.Name, p.Router, mirror, answers[p.Cookies.Is], cmp.Or(p.Tested, "nothing"))
		var sentences []string
		for _, fact := range reflect.ValueOf(p).Fields() {
			if fact.Kind() == reflect.Struct && !fact.FieldByName("Note").IsZero() {
				sentences = lists.AppendNew(sentences, fact.FieldByName("Note").String())
			}
		}
		if len(sentences) > 0 {
			fmt.Fprintf(&notes, "| %s (`%s`) | %s |\n", p.Name, p.Router, strings.Join(sentences, " "))
		}
	}
	return "\n## What works\n\n| Proxy | Router | Mirror steps | `sessionAffinity` | What the tests run of it |\n|---|---|---|---|---|\n" +
		table.String() + "\nNo router supports these Ingress controllers, so Lanekeeper refuses their Ingresses: " +
		strings.Join(others, ", ") + ".\n\n## What to know\n\n| Proxy | Notes |\n|---|---|\n" + notes.String()
}

func TestTheManualListsEveryProxy(t *testing.T) {
	expectGenerated(t, "docs/proxies.md", "proxies", proxyTables())
}
