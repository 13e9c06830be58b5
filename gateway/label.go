package gateway

import (
	"cmp"
	"slices"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// The Gateway API plugin's label, on which its users' Argo CD rules depend.
const (
	defaultLabelKey   = "rollouts.argoproj.io/gatewayapi-canary"
	defaultLabelValue = "in-progress"
)

// label marks a route on which the canary has weight, or a header or mirror rule. The zero value marks none.
type label struct{ key, value string }

// set adds the label. If another Rollout has set it too, its value stays, or the two would overwrite each other
// forever.
func (l label) set(desired *traffic.Desired, obj traffic.Object) {
	if l.key == "" {
		return
	}
	value := l.value
	if l.isShared(obj) {
		value = cmp.Or(resource.String(obj.Doc, "metadata", "labels", l.key), value)
	}
	desired.Want.In("metadata", "labels", l.key).Set(value).Own()
}

// isShared reports whether another Rollout has set the label.
func (l label) isShared(obj traffic.Object) bool {
	return slices.ContainsFunc(obj.Others, func(other record.Entry) bool {
		return other.Fields.With(other.Routes).In("metadata", "labels").Has(l.key)
	})
}

// followWeights sets the label while the canary has weight.
func (l label) followWeights(desired *traffic.Desired, obj traffic.Object) {
	if slices.ContainsFunc(desired.Splits, func(split traffic.Split) bool { return split.Wanted.CanaryWeight(100) > 0 }) {
		l.set(desired, obj)
	} else {
		l.dropUnrecorded(desired, obj)
	}
}

// dropUnrecorded removes the label that the Gateway API plugin, or a lost record, has left.
func (l label) dropUnrecorded(desired *traffic.Desired, obj traffic.Object) {
	if l.key != "" && !obj.Recorded && !l.isShared(obj) &&
		resource.String(obj.Doc, "metadata", "labels", l.key) == l.value {
		desired.Want.In("metadata", "labels", l.key).Drop()
	}
}
