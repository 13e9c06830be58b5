package toy

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/service"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/weighted"
)

var format = &weighted.Format{RuleWord: "rule", BackendWord: "backend", AddHint: "list both", MaxWeight: 1000}

func (c config) read(in *traffic.Intent, obj traffic.Object) *weighted.Table {
	t := &weighted.Table{Object: obj, Format: format, Intent: in, Services: cmp.Or(in.PingPong, in.Services)}
	t.NewBackend = func(_ weighted.Rule, name string, _ service.Ports, _ service.Port) (weighted.Backend, error) {
		return backend(resource.Object{"service": name}, obj.Namespace), nil
	}
	if c.Rule != "" {
		t.Missing = obj.Errorf("it has no rule %s", c.Rule).WithHint("add it, or correct toy.rule")
	}
	for _, doc := range resource.List(obj.Doc, "spec", "rules") {
		name := resource.String(doc, "name")
		rule := weighted.Rule{
			Path: []string{"spec", "rules", name, "backends"}, SumKey: name, Name: "rule " + name,
			Named: name == c.Rule, Open: c.Rule == "",
		}
		if rule.Named {
			t.Missing = nil
		}
		for _, item := range resource.List(doc, "backends") {
			rule.Backends = append(rule.Backends, backend(resource.Map(item), obj.Namespace))
		}
		t.Add(rule)
	}
	return t
}

func backend(item resource.Object, namespace string) weighted.Backend {
	b := weighted.Backend{Claim: identity(item), Weight: item["weight"], Doc: item}
	b.Key, b.Label = b.Claim, resource.String(item, "service")
	b.Service = types.NamespacedName{Namespace: cmp.Or(resource.String(item, "namespace"), namespace), Name: b.Label}
	return b
}

func identity(backend any) string {
	return strings.TrimSuffix(resource.String(backend, "service")+"."+resource.String(backend, "namespace"), ".")
}
