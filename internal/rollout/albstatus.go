package rollout

import (
	"slices"
	"strconv"
	"strings"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/utils/ptr"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// ALBs returns status.albs, or what an older controller left in status.alb.
func ALBs(ro *v1alpha1.Rollout) []v1alpha1.ALBStatus {
	if len(ro.Status.ALBs) == 0 && ro.Status.ALB != nil {
		return []v1alpha1.ALBStatus{*ro.Status.ALB}
	}
	return ro.Status.ALBs
}

// HasALBs reports whether the status is as SetALBs would leave it.
func HasALBs(ro *v1alpha1.Rollout, albs []v1alpha1.ALBStatus) bool {
	if len(albs) == 0 {
		return len(ALBs(ro)) == 0
	}
	return slices.Equal(ro.Status.ALBs, albs) && ptr.Equal(ro.Status.ALB, &albs[len(albs)-1])
}

// ALBField reads a path such as status.albs[0].canaryTargetGroup.fullName as
// the controller would, from a status that holds albs. It is empty if unknown.
func ALBField(albs []v1alpha1.ALBStatus, path string) string {
	if len(albs) == 0 {
		return ""
	}
	var value any
	var ro v1alpha1.Rollout
	SetALBs(&ro, albs)
	value, _ = resource.Parse([]byte(resource.Text(ro)))
	for _, key := range strings.FieldsFunc(path, func(r rune) bool { return strings.ContainsRune(".[]", r) }) {
		if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(resource.List(value)) {
			value = resource.List(value)[i]
		} else {
			value = resource.Get(value, key)
		}
	}
	return resource.String(value)
}

// SetALBs sets status.albs. As with the built-in router, status.alb repeats the last entry.
func SetALBs(ro *v1alpha1.Rollout, albs []v1alpha1.ALBStatus) {
	ro.Status.ALBs, ro.Status.ALB = albs, nil
	if len(albs) > 0 {
		ro.Status.ALB = &albs[len(albs)-1]
	}
}
