package config

import (
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/alb"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/gateway"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/elb"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/istio"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/nginx"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/traefik"
)

// Routers is the one list of routers. aws is nil outside the plugin.
func Routers(aws *elb.Client) []traffic.Definition {
	return []traffic.Definition{
		alb.Definition(aws),
		gateway.Definition(),
		istio.Definition(),
		nginx.Definition(),
		traefik.Definition(),
	}
}
