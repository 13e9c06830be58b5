package doctor

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/cluster"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/health"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// PluginSettings are those of the plugin's flags that findings depend on.
type PluginSettings struct {
	CrossNamespace  plan.CrossNamespace
	VerifiesWithAWS bool
	MetricsAddress  string
}

// install is one argo-rollouts-config ConfigMap.
type install struct {
	namespace string
	plugins   []registration
	err       error
}

type registration struct {
	Name, Location string
	Args           []string
}

// isGatewayPlugin reports whether an entry runs the plugin that Lanekeeper can replace.
// It goes by the names of that plugin's published files, so any other file counts as Lanekeeper.
func (r registration) isGatewayPlugin() bool {
	file := strings.ToLower(path.Base(r.Location))
	published := strings.Contains(file, "gatewayapi-plugin") || strings.Contains(file, "trafficrouter-gatewayapi")
	return r.Name == config.GatewayPluginName && published
}

func (i install) find(name string) (registration, bool) {
	index := slices.IndexFunc(i.plugins, func(plugin registration) bool { return plugin.Name == name })
	if index < 0 {
		return registration{}, false
	}
	return i.plugins[index], true
}

// chosenInstall is the install of the Rollout's controller. It is not certain when several could be that one.
type chosenInstall struct {
	install
	certain bool
}

// findInstalls returns each argo-rollouts-config ConfigMap that the user may see.
func (d *Doctor) findInstalls(ctx context.Context) ([]install, error) {
	var found []install
	add := func(configMap resource.Object) {
		i := install{namespace: resource.String(configMap, "metadata", "namespace")}
		i.err = yaml.Unmarshal([]byte(resource.String(configMap, "data", "trafficRouterPlugins")), &i.plugins)
		found = append(found, i)
	}
	named := kube.Selectors{Fields: "metadata.name=argo-rollouts-config"}
	err := d.Client.Each(ctx, cluster.ConfigMap, d.ControllerNamespace, named, add)
	if err != nil && d.ControllerNamespace == "" {
		// If the usual namespace has none, it may be in one that the user cannot see.
		if d.Client.Each(ctx, cluster.ConfigMap, config.DefaultNamespace, named, add) == nil && len(found) > 0 {
			return found, nil
		}
	}
	return found, err
}

// registeredName is the name of the first entry that looks like Lanekeeper's, or else the usual one.
func (d *Doctor) registeredName() string {
	all, _ := d.installs()
	for _, i := range all {
		for _, plugin := range i.plugins {
			if plugin.Name == config.DefaultName || strings.Contains(plugin.Location, "lanekeeper") {
				return plugin.Name
			}
		}
	}
	return config.DefaultName
}

// chooseInstall picks the install that is likeliest to be the Rollout's. It prefers those that register its plugin.
func (e *diagnosis) chooseInstall(ctx context.Context, plugin string) chosenInstall {
	all, _ := e.installs()
	candidates := slices.DeleteFunc(slices.Clone(all), func(i install) bool {
		_, registered := i.find(plugin)
		return !registered
	})
	if len(candidates) == 0 {
		candidates = all
	}
	switch len(candidates) {
	case 0:
		return chosenInstall{install{namespace: cmp.Or(e.ControllerNamespace, config.DefaultNamespace)}, true}
	case 1:
		return chosenInstall{candidates[0], true}
	}
	if own := slices.IndexFunc(candidates, func(i install) bool { return i.namespace == e.Namespace }); own >= 0 {
		return chosenInstall{candidates[own], true}
	}
	usual := slices.IndexFunc(candidates, func(i install) bool { return i.namespace == config.DefaultNamespace })
	if e.instance() == "" {
		return chosenInstall{candidates[max(usual, 0)], usual >= 0}
	}
	for _, candidate := range candidates {
		lease := traffic.Ref{Kind: leaseKind, Namespace: candidate.namespace, Name: leaseName + "-" + e.instance()}
		_, err := e.Client.Get(ctx, lease)
		if err == nil {
			return chosenInstall{candidate, true}
		}
	}
	return chosenInstall{candidates[max(usual, 0)], false}
}

// checkRegistered checks the plugin's entry in the ConfigMap, and returns the settings in its args.
func (e *diagnosis) checkRegistered(ctx context.Context, install chosenInstall, name string) PluginSettings {
	installs, err := e.installs()
	if err != nil {
		e.add(Warning, "plugin", fmt.Sprintf("not checked: cannot read argo-rollouts-config (%v)", err),
			"give --controller-namespace, or run this as a user who may list ConfigMaps there")
		return PluginSettings{}
	}
	var others []string
	for _, i := range installs {
		if i.err != nil {
			message := "ConfigMap %s/argo-rollouts-config: trafficRouterPlugins is not a YAML list of plugins (%v)"
			e.add(Fault, "plugin", fmt.Sprintf(message, i.namespace, i.err), "correct it, and restart the controller")
		}
		for _, plugin := range i.plugins {
			others = append(others, plugin.Name)
		}
	}
	plugin, registered := install.find(name)
	if !registered {
		registrations := cmp.Or(strings.Join(others, ", "), "none")
		message := fmt.Sprintf("no argo-rollouts-config ConfigMap registers %s (registered: %s)", name, registrations)
		if _, installed := install.find(config.DefaultName); installed && name != config.GatewayPluginName {
			// The installation is sound, so the finding is listed under the Rollout that has the wrong name.
			e.Findings.Add(Fault, "plugin", message,
				"use "+config.DefaultName+" in the Rollout, or register the other name and restart the controller")
			return PluginSettings{}
		}
		e.add(Fault, "plugin", message,
			"add it under trafficRouterPlugins and restart the controller, or correct the name in the Rollout")
		return PluginSettings{}
	}
	if !install.certain {
		e.add(Note, "plugin", "args not checked: several argo-rollouts-config ConfigMaps register "+name,
			"give --controller-namespace")
		return PluginSettings{}
	}
	settings, err := e.ParseArgs(plugin.Args, e.controllerIn(ctx, install).env)
	for _, err := range traffic.Flatten(err) {
		message := "ConfigMap %s/argo-rollouts-config: %s cannot start with its args (%v)"
		e.add(Fault, "plugin", fmt.Sprintf(message, install.namespace, name, err),
			"correct them, and restart the controller; lanekeeper --help lists the flags")
	}
	if err == nil {
		e.ok("plugin", "%s is registered in %s/argo-rollouts-config, and its args parse", name, install.namespace)
	}
	e.checkMetricsPort(ctx, install, plugin, settings.MetricsAddress)
	return settings
}

// checkMetricsPort finds another entry of Lanekeeper with the same port. Each entry is a process of its own.
func (e *diagnosis) checkMetricsPort(ctx context.Context, install chosenInstall, plugin registration, address string) {
	_, port, _ := net.SplitHostPort(address)
	for _, other := range install.plugins {
		usualName := other.Name == config.DefaultName || other.Name == config.GatewayPluginName && !other.isGatewayPlugin()
		sameFile := other.Location == plugin.Location
		isOtherLanekeeper := other.Name != plugin.Name && (usualName || sameFile)
		if port == "" || !isOtherLanekeeper {
			continue
		}
		settings, _ := e.ParseArgs(other.Args, e.controllerIn(ctx, install).env)
		if _, otherPort, _ := net.SplitHostPort(settings.MetricsAddress); otherPort == port {
			message := "%s and %s both serve metrics on port %s, so the Rollouts of the second to start have none"
			e.add(Warning, "plugin", fmt.Sprintf(message, plugin.Name, other.Name, port),
				"give one entry another --metrics-addr in its args, and scrape that port too")
		}
	}
}

// checkBeforeSwitch examines a Rollout that the Gateway API plugin still routes.
// What Lanekeeper would refuse is no fault yet, so it is a warning.
func (e *diagnosis) checkBeforeSwitch(ctx context.Context, install chosenInstall, loader config.Loader) {
	e.add(Note, "plugin", fmt.Sprintf("by its location, %s in %s/argo-rollouts-config is not Lanekeeper",
		loader.Name, install.namespace), "to switch, point location at Lanekeeper's binary, and restart the controller")
	first := len(e.Findings)
	ro, _ := e.checkSetup(ctx, install, loader)
	if ro.ConfigErr == nil {
		planned, err := health.Compare(ctx, e.Client, ro.Select(ctx, e.Client), health.StepRequest(e.ro))
		e.addErrOrOK("objects", traffic.Join(append(planned.Warnings, err)...), "they can be routed")
	}
	for i := first; i < len(e.Findings); i++ {
		finding := &e.Findings[i]
		finding.Message = "under Lanekeeper: " + finding.Message
		if finding.Level == Fault {
			finding.Level = Warning
		}
	}
}
