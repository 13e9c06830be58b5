package enginetest

import (
	"fmt"
	"strings"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"sigs.k8s.io/yaml"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// AddRollout stores a Rollout whose plugin block is this one line of YAML. It is in an update from
// hash "old" to "new", at the first of the steps 20, 40, 60 and 80. With it come the Services
// <name>-stable and <name>-canary, and two ReplicaSets that each have all 10 pods.
func (c *Cluster) AddRollout(name, block string) {
	c.Put(fmt.Sprintf(`
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: %[1]s}
spec:
  replicas: 10
  strategy:
    canary:
      stableService: %[1]s-stable
      canaryService: %[1]s-canary
      steps: [{setWeight: 20}, {setWeight: 40}, {setWeight: 60}, {setWeight: 80}]
      trafficRouting: {plugins: {lanekeeper/router: {%[2]s}}}
status: {stableRS: old, currentPodHash: new, currentStepIndex: 0}`, name, block))
	for role, hash := range map[string]string{"stable": "old", "canary": "new"} {
		c.Put(fmt.Sprintf(`
apiVersion: v1
kind: Service
metadata: {name: %[1]s-%[2]s}
spec: {selector: {rollouts-pod-template-hash: %[3]s}, ports: [{name: http, port: 80}]}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: %[1]s-%[3]s
  labels: {rollouts-pod-template-hash: %[3]s}
  ownerReferences: [{apiVersion: argoproj.io/v1alpha1, kind: Rollout, name: %[1]s, uid: %[4]s}]
spec: {replicas: 10}
status: {replicas: 10, availableReplicas: 10}`, name, role, hash, c.Rollout(name).UID))
	}
}

// SetBlock replaces a Rollout's plugin block.
func (c *Cluster) SetBlock(name, block string) {
	c.Edit("rollouts/"+name, func(ro resource.Object) {
		var parsed resource.Object
		if err := yaml.Unmarshal([]byte("{"+block+"}"), &parsed); err != nil {
			c.t.Fatal(err)
		}
		resource.Map(ro, "spec", "strategy", "canary", "trafficRouting", "plugins")[config.DefaultName] = parsed
	})
}

// Ingress is an ALB Ingress with the path /<rollout> for each of some Rollouts.
func Ingress(name string, rollouts ...string) string {
	var paths []string
	for _, ro := range rollouts {
		backend := "{service: {name: " + ro + "-stable, port: {name: use-annotation}}}"
		paths = append(paths, "{path: /"+ro+", pathType: Exact, backend: "+backend+"}")
	}
	return fmt.Sprintf(`
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: %s}
spec: {ingressClassName: alb, rules: [{http: {paths: [%s]}}]}`, name, strings.Join(paths, ", "))
}

// Bindings are the TargetGroupBindings of a Rollout's Services, for an Ingress of the same name.
func Bindings(name string) string {
	const binding = `
apiVersion: elbv2.k8s.aws/v1beta1
kind: TargetGroupBinding
metadata: {name: %[1]s-%[2]s, labels: {ingress.k8s.aws/stack-name: %[1]s}}
spec:
  serviceRef: {name: %[1]s-%[2]s, port: 80}
  targetGroupARN: arn:aws:elasticloadbalancing:us-east-1:123456789012:targetgroup/%[1]s-%[2]s/1`
	return fmt.Sprintf(binding, name, "stable") + "\n---\n" + fmt.Sprintf(binding, name, "canary")
}

// VirtualService has one route, "main", to a Rollout's two Services.
func VirtualService(name, rollout string) string {
	return fmt.Sprintf(`
apiVersion: networking.istio.io/v1beta1
kind: VirtualService
metadata: {name: %[1]s}
spec:
  hosts: [%[1]s]
  http:
  - name: main
    route: [{destination: {host: %[2]s-stable}, weight: 100}, {destination: {host: %[2]s-canary}, weight: 0}]`,
		name, rollout)
}

// Subsets is a VirtualService and a DestinationRule of one name, with the subsets "stable" and "canary".
func Subsets(name string) string {
	return fmt.Sprintf(`
apiVersion: networking.istio.io/v1beta1
kind: VirtualService
metadata: {name: %[1]s}
spec:
  hosts: [%[1]s]
  http:
  - name: main
    route:
    - {destination: {host: %[1]s, subset: stable}, weight: 100}
    - {destination: {host: %[1]s, subset: canary}, weight: 0}
---
apiVersion: networking.istio.io/v1beta1
kind: DestinationRule
metadata: {name: %[1]s}
spec: {host: %[1]s, subsets: [{name: stable, labels: {app: %[1]s}}, {name: canary, labels: {app: %[1]s}}]}`, name)
}

// SubsetsBlock is the plugin block for Subsets.
func SubsetsBlock(name string) string {
	return fmt.Sprintf("istio: {virtualService: {name: %[1]s}, "+
		"destinationRule: {name: %[1]s, stableSubsetName: stable, canarySubsetName: canary}}", name)
}

// ALBWeight is the weight that an Ingress gives a Rollout's canary.
func (c *Cluster) ALBWeight(ingress, rollout string) int64 {
	text := resource.Annotation(c.Get("ingresses/"+ingress), "alb.ingress.kubernetes.io/actions."+rollout+"-stable")
	action, _ := resource.Parse([]byte(text))
	for _, group := range resource.List(resource.Folded(action, "forwardConfig", "targetGroups")) {
		if resource.Folded(group, "serviceName") == rollout+"-canary" {
			return resource.Int(resource.Folded(group, "weight"))
		}
	}
	return 0
}

// IstioWeight is the canary's weight in the last route of a VirtualService.
func (c *Cluster) IstioWeight(name string) int64 {
	routes := resource.List(c.Get("virtualservices/"+name), "spec", "http")
	return resource.Int(resource.List(routes[len(routes)-1], "route")[1], "weight")
}

// SetIstioWeight changes that weight, as another writer would.
func (c *Cluster) SetIstioWeight(name string, weight int64) {
	c.Edit("virtualservices/"+name, func(object resource.Object) {
		routes := resource.List(object, "spec", "http")
		destinations := resource.List(routes[len(routes)-1], "route")
		resource.Map(destinations[0])["weight"], resource.Map(destinations[1])["weight"] = 100-weight, weight
	})
}

// Hashes are the pod template hashes in the subsets of a DestinationRule.
func (c *Cluster) Hashes(name string) traffic.Pair {
	subsets := resource.List(c.Get("destinationrules/"+name), "spec", "subsets")
	hash := func(i int) string {
		return resource.String(subsets[i], "labels", v1alpha1.DefaultRolloutUniqueLabelKey)
	}
	return traffic.Pair{Stable: hash(0), Canary: hash(1)}
}
