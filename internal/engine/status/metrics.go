package status

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/apply"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/metrics"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
)

// updateMetrics records the change from the present report to the next. The caller has the lock.
func (s *state) updateMetrics(key types.NamespacedName, next report) {
	if next.held && (!s.report.held || s.report.Reason != next.Reason) {
		metrics.Holds.WithLabelValues(next.Reason).Inc()
	}
	if s.report.Status == corev1.ConditionFalse && s.report.Reason != next.Reason {
		metrics.BlockedSince.DeleteLabelValues(key.Namespace, key.Name, s.report.Reason)
	}
	if next.Status == corev1.ConditionFalse {
		metrics.BlockedSince.WithLabelValues(key.Namespace, key.Name, next.Reason).Set(float64(next.since.Unix()))
	}
}

// recordWeights sets each router's weight metric to what its objects hold. One
// whose objects could not be planned keeps its last value.
func (r *Reporter) recordWeights(planner plan.Planner, result apply.Result) {
	key := planner.Intent.NamespacedName
	r.rollouts.Update(key, func(s *state) {
		routers := sets.New[string]()
		for _, router := range planner.Routers {
			routers.Insert(router.Name())
			if own := result.Of(router.Name()); own.WeightsKnown() {
				weight := own.CanaryWeight(planner.Intent.Max)
				metrics.Weight.WithLabelValues(key.Namespace, key.Name, router.Name()).Set(float64(weight))
			}
		}
		for dropped := range s.routers.Difference(routers) {
			metrics.Weight.DeleteLabelValues(key.Namespace, key.Name, dropped)
		}
		s.routers = routers
	})
}
