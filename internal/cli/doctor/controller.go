package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/health"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

const (
	controllerLabel = "app.kubernetes.io/component=rollouts-controller"
	leaseName       = "argo-rollouts-controller-lock"
	// renewalWait outlasts the two seconds in which a leader renews its Lease.
	renewalWait = 3 * time.Second
)

var (
	deploymentKind = rollout.WorkloadKinds["Deployment"]
	leaseKind      = &traffic.Kind{Name: "Lease", APIVersion: "coordination.k8s.io/v1", Resource: "leases"}
)

// controllerKey names a controller by its namespace and its --instance-id.
type controllerKey struct{ namespace, instance string }

// controller is what can be seen of a controller.
type controller struct {
	// dead and alive each hold the evidence, if there is any.
	dead, alive string
	deployment
	err error
}

// deployment is a controller's Deployment.
type deployment struct {
	ref       traffic.Ref
	available int64
	// flags has "true" for one that is given no value. env has the variables that have a literal value.
	flags, env map[string]string
	// version is the tag of its image, if that is Argo's.
	version string
}

func (e *diagnosis) instance() string { return e.ro.Labels[v1alpha1.LabelKeyControllerInstanceID] }

// forEachController runs check once for each --instance-id of the controllers in an install, as if the Rollout had it.
// It is for the checks that have no real Rollout to say which controller is meant.
func (e *diagnosis) forEachController(ctx context.Context, install chosenInstall, check func()) {
	stored, _ := e.Client.Select(ctx, deploymentKind, install.namespace, controllerLabel) // The checks report a failure.
	instances := sets.New[string]()
	for _, object := range stored {
		instances.Insert(readDeployment(object).flags["instance-id"])
	}
	if len(instances) == 0 {
		instances.Insert("")
	}
	for _, instance := range sets.List(instances) {
		e.ro.Labels = map[string]string{v1alpha1.LabelKeyControllerInstanceID: instance}
		check()
	}
}

// controllerIn returns the state of the Rollout's controller, which it reads once. It is empty if the install is not
// certain.
func (e *diagnosis) controllerIn(ctx context.Context, install chosenInstall) controller {
	if !install.certain {
		return controller{}
	}
	key := controllerKey{install.namespace, e.instance()}
	if _, known := e.controllers[key]; !known {
		e.controllers[key] = e.readController(ctx, key)
	}
	return e.controllers[key]
}

func (d *Doctor) readController(ctx context.Context, key controllerKey) controller {
	stored, err := d.Client.Select(ctx, deploymentKind, key.namespace, controllerLabel)
	c := controller{err: err}
	for _, object := range stored {
		found := readDeployment(object)
		if found.flags["instance-id"] == key.instance && (c.ref.Name == "" || found.available > c.available) {
			c.deployment = found
		}
	}
	if c.ref.Name != "" {
		if c.available == 0 {
			c.dead = c.ref.String() + " has no available pod"
			return c
		}
		c.alive = c.ref.String() + " has an available pod"
		if c.flags["leader-elect"] == "false" {
			return c // Any Lease is left over from before.
		}
	}

	lease, err := d.findLease(ctx, key)
	if lease == nil {
		c.err = traffic.Join(c.err, err)
		return c
	}
	ref := traffic.RefOf(leaseKind, lease)
	renewed, _ := time.Parse(time.RFC3339, resource.String(lease, "spec", "renewTime"))
	limit := time.Duration(cmp.Or(resource.Int(lease, "spec", "leaseDurationSeconds"), 15)) * time.Second
	if time.Since(renewed) <= limit || d.isRenewed(ctx, lease) {
		c.alive = "its leader renews " + ref.String()
	} else {
		c.dead = fmt.Sprintf("no leader has renewed %s since %s", ref, timestamp(renewed))
	}
	return c
}

// findLease returns a controller's leader Lease, or nil. Older controllers use one name under every instance ID.
func (d *Doctor) findLease(ctx context.Context, key controllerKey) (resource.Object, error) {
	names := []string{leaseName}
	if key.instance != "" {
		names = []string{leaseName + "-" + key.instance, leaseName}
	}
	for _, name := range names {
		lease, err := d.Client.Get(ctx, traffic.Ref{Kind: leaseKind, Namespace: key.namespace, Name: name})
		if !errors.Is(err, traffic.ErrNotFound) {
			return lease, err
		}
	}
	return nil, nil
}

// isRenewed waits, and reports whether a Lease has been renewed meanwhile. A Lease can seem expired only because this
// machine's clock is ahead.
func (d *Doctor) isRenewed(ctx context.Context, lease resource.Object) bool {
	time.Sleep(renewalWait)
	again, err := d.Client.Get(ctx, traffic.RefOf(leaseKind, lease))
	return err == nil && resource.String(again, "spec", "renewTime") != resource.String(lease, "spec", "renewTime")
}

func readDeployment(stored resource.Object) deployment {
	d := deployment{
		ref: traffic.RefOf(deploymentKind, stored), available: resource.Int(stored, "status", "availableReplicas"),
		flags: map[string]string{}, env: map[string]string{},
	}
	for _, container := range resource.List(stored, "spec", "template", "spec", "containers") {
		if found := argoImage.FindStringSubmatch(resource.String(container, "image")); found != nil {
			d.version = cmp.Or(d.version, found[1])
		}
		for _, variable := range resource.List(container, "env") {
			if value := resource.String(variable, "value"); !strings.Contains(value, "$(") {
				d.env[resource.String(variable, "name")] = value
			}
		}
		args := slices.Concat(resource.List(container, "command"), resource.List(container, "args"))
		for i, arg := range args {
			name, value, given := strings.Cut(strings.TrimPrefix(resource.String(arg), "--"), "=")
			if !given && i+1 < len(args) && !strings.HasPrefix(resource.String(args[i+1]), "-") {
				value = resource.String(args[i+1])
			} else if !given {
				value = "true"
			}
			d.flags[name] = value
		}
	}
	return d
}

var (
	argoImage = regexp.MustCompile(`argo-rollouts:(v\d+\.\d+\.\d+)`)
	// These versions work out how many pods stable needs as if every weight were out of 100.
	dividesBy100 = regexp.MustCompile(`^v1\.8\.[1-5]$`)
)

// checkVersion finds what the controller's version cannot do for this Rollout.
func (e *diagnosis) checkVersion(ctx context.Context, install chosenInstall) {
	version, maxWeight := e.controllerIn(ctx, install).version, rollout.MaxWeight(e.ro)
	if maxWeight > 100 && dividesBy100.MatchString(version) {
		e.add(Fault, "controller", fmt.Sprintf("with maxTrafficWeight %d, Argo Rollouts %s takes stable to lack pods, "+
			"and skips nearly every change of weight", maxWeight, version),
			"upgrade it to v1.9.0 or later, or use weights out of 100")
	}
}

// checkController looks for signs that the controller is dead: a Deployment with no available pod, an expired Lease, or
// a change of the Rollout that no reconcile has followed within reconcileGrace and no hold explains.
func (e *diagnosis) checkController(ctx context.Context, install chosenInstall) {
	var change string
	var since time.Time
	if e.controllerIn(ctx, install).dead == "" {
		change, since = e.unreconciled(ctx)
	}
	remedy := controllerRemedy(install)
	if e.usesPlugin() && e.ro.Status.StableRS != "" && !rollout.Promoted(e.ro) {
		remedy += "; " + health.AbortCommand(e.ro) + " works without it"
	}
	waiting := "no reconcile has succeeded since " + change
	switch {
	case change == "":
		e.checkRunning(ctx, install)
	case time.Since(since) > reconcileGrace && !health.IsHeld(e.ro):
		e.add(Fault, "controller", "the controller is dead or stuck: "+waiting+" at "+timestamp(since), remedy)
	default:
		e.add(Warning, "controller", waiting, "if this lasts and nothing else is found, "+remedy)
	}
}

// checkRunning says what the controller's Deployment and Lease show.
func (e *diagnosis) checkRunning(ctx context.Context, install chosenInstall) {
	e.ofInstallation(func() {
		switch c := e.controllerIn(ctx, install); {
		case c.dead != "":
			e.add(Fault, "controller", "the controller is not running: "+c.dead,
				controllerRemedy(install)+"; lanekeeper abort works without it")
		case c.alive != "":
			e.ok("controller", "%s", c.alive)
		case c.err != nil:
			e.addErr(Warning, "controller", c.err)
		default:
			e.add(Note, "controller", "not checked: no Lease or Deployment shows whether the controller runs",
				"if it runs in this cluster, give --controller-namespace")
		}
	})
}

func controllerRemedy(install chosenInstall) string {
	if !install.certain {
		return "look at the controller's pods and log, and at its --instance-id"
	}
	return "look at the controller's pods and log in namespace " + install.namespace + ", and at its --instance-id"
}

// timestamp formats a time for a message. With an age in its place, status --watch would print the message again and
// again.
func timestamp(at time.Time) string { return at.UTC().Format(time.RFC3339) }

func age(since time.Time) time.Duration { return max(0, time.Since(since)).Round(time.Second) }
