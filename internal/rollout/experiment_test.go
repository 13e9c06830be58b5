package rollout

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

const experimenting = `
metadata: {namespace: shop, name: web, uid: rollout}
spec: {strategy: {canary: {steps: [{setWeight: 10}, {experiment: {templates: [
  {name: a, specRef: stable, weight: 5}, {name: b, specRef: canary, weight: 15}, {name: unweighted, specRef: canary}]}},
  {pause: {}}]}}}
status: {currentStepIndex: 1, canary: {currentExperiment: ex}}`

// experimentObjects has a status that has lost the Service of template b.
const experimentObjects = `
Experiment shop/ex:
  metadata: {uid: experiment, ownerReferences: [{uid: rollout}]}
  spec: {templates: [{name: a, service: {}}, {name: b, service: {}}, {name: unweighted}]}
  status:
    phase: Running
    templateStatuses: [{name: a, serviceName: noted, podTemplateHash: aaa}, {name: b}, {name: unweighted}]
Service shop/ex-b: {metadata: {ownerReferences: [{uid: experiment}]}, spec: {selector: {rollouts-pod-template-hash: bbb}}}
Service shop/chosen: {metadata: {ownerReferences: [{uid: experiment}]}, spec: {selector: {rollouts-pod-template-hash: ccc}}}
Service shop/payments: {metadata: {name: payments}}`

func TestAnExperimentsServicesAreFoundWhereItsStatusLacksThem(t *testing.T) {
	const both, unnamed = "[noted aaa 5 ex-b bbb 15]", "{name: b, service: {}}"
	for name, c := range map[string]struct{ status, old, replacement, unreadable, want, wantErr string }{
		"by the ReplicaSet's name":     {want: both},
		"by the template's name":       {old: unnamed, replacement: "{name: b, service: {name: chosen}}", want: "[noted aaa 5 chosen ccc 15]"},
		"that does not exist":          {old: "Service shop/ex-b", replacement: "Service shop/other", want: "[noted aaa 5 ex-b  15]"},
		"that is someone else's":       {old: unnamed, replacement: "{name: b, service: {name: payments}}", wantErr: "Service payments"},
		"of a template with no status": {old: "{name: b}, ", want: "[noted aaa 5]"},
		"at a later step":              {status: "{currentStepIndex: 2}", want: both},
		"at an earlier step":           {status: "{currentStepIndex: 0}", want: "[]"},
		"past the last step":           {status: "{currentStepIndex: 3}", want: "[]"},
		"before it is created":         {status: "{canary: {currentExperiment: ''}}", unreadable: "Experiment", want: "[]"},
		"after it is deleted":          {status: "{canary: {currentExperiment: gone}}", want: "[]"},
		"while it is pending":          {old: "Running", replacement: "Pending", want: "[]"},
		"after it has succeeded":       {old: "Running", replacement: "Successful", want: "[]"},
		"of another Rollout":           {old: "uid: rollout", replacement: "uid: other", want: "[]"},
		"with an unread Experiment":    {unreadable: "Experiment", wantErr: "no answer"},
		"with an unread Service":       {unreadable: "Service", wantErr: "no answer"},
	} {
		t.Run(name, func(t *testing.T) {
			var objects map[string]resource.Object
			if err := yaml.Unmarshal([]byte(strings.Replace(experimentObjects, c.old, c.replacement, 1)), &objects); err != nil {
				t.Fatal(err)
			}
			read := traffic.ReaderFunc(func(_ context.Context, ref traffic.Ref) (resource.Object, error) {
				switch {
				case ref.Kind.Name == c.unreadable:
					return nil, errors.New("no answer")
				case objects[ref.String()] == nil:
					return nil, ref.NotFound()
				}
				return objects[ref.String()], nil
			})
			destinations, err := ExperimentDestinations(t.Context(), read, with(t, experimenting, "status: "+c.status))
			if c.wantErr != "" {
				if err == nil || !strings.Contains(err.Error(), c.wantErr) {
					t.Errorf("got %v and the error %v, want one about %s", destinations, err, c.wantErr)
				}
				return
			}
			var got []any
			for _, d := range destinations {
				got = append(got, d.ServiceName, d.PodTemplateHash, d.Weight)
			}
			if err != nil || fmt.Sprint(got) != c.want {
				t.Errorf("got %v and the error %v, want %s", got, err, c.want)
			}
		})
	}
}
