// Lanekeeper is a traffic-router plugin for Argo Rollouts. It routes canaries
// through ALB, Gateway API, Istio, NGINX and Traefik, and changes only the fields that it owns.
package main

import (
	"os"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli"
)

func main() {
	if cli.New().Execute() != nil {
		os.Exit(1)
	}
}
