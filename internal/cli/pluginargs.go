package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/pflag"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/doctor"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/elb"
)

// parsePluginArgs reads arguments and variables as the plugin does when it starts.
func parsePluginArgs(args []string, env map[string]string) (doctor.PluginSettings, error) {
	var settings serveSettings
	flags := pflag.NewFlagSet("lanekeeper", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	settings.bind(flags)
	err := flags.Parse(translateArgs(args))
	if err == nil && flags.NArg() > 0 {
		err = fmt.Errorf("%q is not a flag", flags.Arg(0))
	}
	if err == nil {
		err = flagsFromEnvironment(flags, func(name string) string { return env[name] })
	}
	if err == nil {
		err = settings.check()
	}
	return doctor.PluginSettings{
		CrossNamespace: settings.crossNamespace.policy, VerifiesWithAWS: settings.aws.mode != elb.Never,
		MetricsAddress: settings.metricsAddress,
	}, err
}

// gatewayPluginFlags maps each flag of the Gateway API plugin to ours.
// The log format has none: the controller formats what Lanekeeper logs.
var gatewayPluginFlags = map[string]string{"kubeClientQPS": "--qps", "kubeClientBurst": "--burst", "logformat": ""}

// translateArgs turns the Gateway API plugin's flags into ours, so that its entry in argo-rollouts-config needs only a
// new location. A subcommand's arguments stay as they are. The result is never nil, for which cobra would read os.Args.
func translateArgs(args []string) []string {
	if len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		return args
	}
	ours := []string{}
	for i := 0; i < len(args); i++ {
		name, value, hasValue := strings.Cut(args[i], "=")
		flag, theirs := gatewayPluginFlags[strings.TrimLeft(name, "-")]
		if !theirs || !strings.HasPrefix(name, "-") {
			ours = append(ours, args[i])
			continue
		}
		if !hasValue && i+1 < len(args) {
			i++
			value = args[i]
		}
		// For that plugin 0 means the default, and for ours it would mean no limit.
		if flag != "" && value != "0" {
			ours = append(ours, flag+"="+value)
		}
	}
	return ours
}
