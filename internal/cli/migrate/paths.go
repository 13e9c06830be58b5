package migrate

import (
	"slices"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
)

// move is the path of a key below trafficRouting, before and after the migration.
type move struct{ from, to []string }

// moves lists every key that moves. A key that leaves its block comes before that block.
func (o Options) moves() (all []move) {
	add := func(key string, old ...string) {
		m := move{from: old, to: []string{"plugins", o.Plugin, key}}
		if o.Reverse {
			m.from, m.to = m.to, m.from
		}
		all = append(all, m)
	}
	for _, key := range settings {
		add(key, "plugins", config.GatewayPluginName, key)
	}
	add(gatewayKey, "plugins", config.GatewayPluginName)
	for _, router := range routers {
		add(router, router)
	}
	return all
}

// notation is one of kustomize's ways to write a path. It takes the keys below trafficRouting.
type notation func(keys []string) string

func newNotation(start, separator string, escape func(key string) string) notation {
	return func(keys []string) string {
		parts := slices.Clone(routingPath)
		for _, key := range keys {
			parts = append(parts, escape(key))
		}
		return start + strings.Join(parts, separator)
	}
}

// bracket keeps a key with a dot in one piece. Kustomize takes brackets around no other key.
func bracket(key string) string {
	if strings.Contains(key, ".") {
		return "[" + key + "]"
	}
	return key
}

var notations = []notation{
	newNotation("/", "/", strings.NewReplacer("~", "~0", "/", "~1").Replace), // JSON patches
	newNotation("", "/", strings.NewReplacer("/", `\/`).Replace),             // configurations, such as nameReference
	newNotation("", ".", bracket),                                            // replacements
}

// movePath returns the part of a path that leads to a key which moves, and its new spelling.
// Both are empty if the path stays.
func (o Options) movePath(path string) (from, to string) {
	for _, m := range o.moves() {
		for _, spell := range notations {
			rest, ok := strings.CutPrefix(strings.TrimPrefix(path, "."), spell(m.from))
			if ok && (rest == "" || strings.ContainsAny(rest[:1], "/.[")) {
				return spell(m.from), spell(m.to)
			}
		}
	}
	return "", ""
}
