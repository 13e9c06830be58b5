package plan

import (
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// checkMetadata validates the name, labels and annotations that a change adds, as the API server would. A decrease
// must get through, so there an invalid label or annotation is left out with a warning.
func (d *draft) checkMetadata(router traffic.Router) error {
	remedy := "correct it in the Rollout's config"
	if namer, ok := router.(traffic.Namer); ok {
		remedy = namer.NameRemedy()
	}
	if d.Live == nil {
		if faults := validation.NameIsDNSSubdomain(d.Name, false); len(faults) > 0 {
			return d.Errorf("Kubernetes would refuse its name (%s)", faults[0]).WithHint("rename the Rollout")
		}
	}
	var errs []error
	for part, validate := range map[string]func(map[string]string, *field.Path) field.ErrorList{
		"labels": metavalidation.ValidateLabels, "annotations": validation.ValidateAnnotations,
	} {
		live := resource.Map(d.Live, "metadata", part)
		for key, value := range resource.Map(d.doc, "metadata", part) {
			if resource.Equal(live[key], value) {
				continue
			}
			if faults := validate(map[string]string{key: resource.String(value)}, nil); len(faults) > 0 {
				errs = append(errs, d.Errorf("Kubernetes would refuse %.120q among its %s (%s)", key, part, faults[0].Detail).
					WithHint("%s", remedy))
				d.doc = resource.Without(d.doc, "metadata", part, key)
			}
		}
	}
	slices.SortFunc(errs, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	if d.Direction == traffic.Decrease {
		d.Warnings = append(d.Warnings, errs...)
		return nil
	}
	return errors.Join(errs...)
}

func (d *draft) checkSize(next resource.Object) error {
	if size := len(resource.Annotation(next, record.Annotation)); size > record.MaxSize && !d.hasNewerRecord {
		return d.Errorf("its record would be %d bytes long, over the limit of %d", size, record.MaxSize).
			WithHint("weight fewer routes, or spread them over several objects")
	}
	annotations := map[string]string{}
	for key, value := range resource.Map(next, "metadata", "annotations") {
		annotations[key] = resource.String(value)
	}
	if validation.ValidateAnnotationsSize(annotations) != nil {
		return d.Errorf("its annotations would be over Kubernetes' limit of %d bytes", validation.TotalAnnotationSizeLimitB).
			WithHint("shorten another annotation (kubectl apply --server-side keeps none), or split the object")
	}
	return nil
}
