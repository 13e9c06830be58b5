package cli

import (
	"github.com/spf13/pflag"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/elb"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// awsFlags say whether and how fast the plugin asks AWS.
type awsFlags struct {
	verify bool
	qps    float64
}

func (f *awsFlags) bind(flags *pflag.FlagSet) {
	flags.BoolVar(&f.verify, "aws-verify-target-group", false,
		"ask AWS whether ALB weights are in effect, and for the load balancer in status.alb")
	flags.Float64Var(&f.qps, "aws-qps", 8, "the most calls to AWS a second")
}

func (f *awsFlags) routers() []traffic.Definition {
	if !f.verify {
		return config.Routers(nil)
	}
	return config.Routers(elb.New(f.qps))
}
