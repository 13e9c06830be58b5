// Package history describes the changes of a Rollout's traffic for its events, and reads them back. The events are the
// only store.
package history

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/apply"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// The reasons of the events that make up a history.
const (
	TrafficRouted     = "TrafficRouted"
	AbortedByOperator = "AbortedByOperator"
	// RolloutAborted is the controller's. It names the analysis that has failed.
	RolloutAborted = "RolloutAborted"
)

// The causes of a change. A step has no constant, as its cause includes its number.
const (
	Abort     = "abort"
	Cleanup   = "cleanup"
	NoUpdate  = "no update"
	Promotion = "promotion"
	Repair    = "repair"
	Rollback  = "rollback to the stable revision"
)

// mostRoutes is how many routes of an object are spelt out.
const mostRoutes = 3

// Describe says in one sentence what a write did, and why. It is empty if nothing was written.
// A revert from the record has no splits of its own, so routed gives the last that are known, if any.
func Describe(entry apply.Entry, cause string, routed []traffic.Split) string {
	verb := map[apply.Action]string{
		apply.Created: "Created", apply.Patched: "Updated", apply.RolledBack: "Rolled back the increase on",
	}[entry.Action]
	if verb == "" {
		return ""
	}
	parts := slices.Concat(describeSplits(entry, routed), describeRoutes(entry))
	if len(parts) == 0 {
		parts = []string{"no change of weight"}
	}
	return fmt.Sprintf("%s %s (%s): %s", verb, entry.Ref, cause, strings.Join(parts, "; "))
}

// Join makes one message of some sentences.
func Join(sentences ...string) string {
	return strings.Join(lists.Filter(sentences, func(sentence string) bool { return sentence != "" }), ". ")
}

// describeSplits describes the weights of each route, with those that have changed first.
func describeSplits(entry apply.Entry, routed []traffic.Split) []string {
	var changed, unchanged []string
	for _, split := range entry.Splits {
		switch {
		case entry.Action == apply.Created:
			changed = append(changed, fmt.Sprintf("%s: %s", split.Route, split.Wanted))
		case split.Settled():
			unchanged = append(unchanged, fmt.Sprintf("%s: still %s", split.Route, split.Live))
		case entry.Action == apply.RolledBack:
			changed = append(changed, fmt.Sprintf("%s: %s -> %s -> %[2]s", split.Route, split.Live, split.Wanted))
		default:
			changed = append(changed, fmt.Sprintf("%s: %s -> %s", split.Route, split.Live, split.Wanted))
		}
	}
	if entry.Reverted && len(entry.Splits) == 0 {
		changed = describeRevert(entry.Kind, routed)
	}
	parts := slices.Concat(changed, unchanged)
	if len(parts) > mostRoutes {
		return append(parts[:mostRoutes], fmt.Sprintf("%d more routes", len(parts)-mostRoutes))
	}
	return parts
}

func describeRevert(kind *traffic.Kind, routed []traffic.Split) []string {
	after := "the Rollout's whole share on stable"
	if kind.SelectsPods {
		after = "no pod template hash in the Rollout's subsets"
	}
	if len(routed) == 0 {
		return []string{"left " + after}
	}
	return lists.Map(routed, func(split traffic.Split) string {
		return fmt.Sprintf("%s: %s -> %s", split.Route, split.Wanted, after)
	})
}

// describeRoutes names the header, mirror and cookie routes that have come or gone.
func describeRoutes(entry apply.Entry) []string {
	if entry.Action == apply.RolledBack {
		return nil
	}
	var parts []string
	for _, name := range entry.Routes {
		if !slices.Contains(entry.LiveRoutes, name) {
			parts = append(parts, "added route "+name)
		}
	}
	for _, name := range entry.LiveRoutes {
		if !slices.Contains(entry.Routes, name) {
			parts = append(parts, "removed route "+name)
		}
	}
	return parts
}
