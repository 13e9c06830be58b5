package cli

import (
	"errors"
	"strconv"

	"github.com/spf13/pflag"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/elb"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// awsFlags say whether and how fast the plugin asks AWS.
type awsFlags struct {
	mode elb.Mode
	qps  float64
}

func (f *awsFlags) bind(flags *pflag.FlagSet) {
	f.mode = elb.Auto
	flags.VarPF(f, "aws-verify-target-group", "", "ask AWS whether ALB weights are in effect, and for the load "+
		"balancer in status.alb: auto where it can be asked, true to wait for it regardless, or false").NoOptDefVal = "true"
	flags.Float64Var(&f.qps, "aws-qps", 8, "the most calls to AWS a second")
}

func (f *awsFlags) routers() []traffic.Definition {
	client := elb.New(f.qps)
	client.Mode = f.mode
	return config.Routers(client)
}

func (f *awsFlags) String() string { return string(f.mode) }

func (*awsFlags) Type() string { return "mode" }

// Set takes auto, and every spelling of a boolean.
func (f *awsFlags) Set(value string) error {
	if on, err := strconv.ParseBool(value); err == nil {
		value = strconv.FormatBool(on)
	} else if value != string(elb.Auto) {
		return errors.New("give auto, true or false")
	}
	f.mode = elb.Mode(value)
	return nil
}
