package cli

import (
	"io"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/elb"
)

func TestTheAWSFlagInsistsOnlyWhenItIsGiven(t *testing.T) {
	const flag = "--aws-verify-target-group"
	for _, c := range []struct {
		args, variable string
		want           elb.Mode // empty for an error
	}{
		{"", "", elb.Auto}, {flag, "", elb.Always}, {flag + " --aws-qps=1", "", elb.Always}, {flag + "=true", "", elb.Always},
		{flag + "=false", "true", elb.Never}, {flag + "=auto", "true", elb.Auto}, {flag + "=yes", "", ""},
		{"", "True", elb.Always}, {"", "0", elb.Never}, {"", "maybe", ""},
	} {
		var aws awsFlags
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		flags.SetOutput(io.Discard)
		aws.bind(flags)
		err := flags.Parse(strings.Fields(c.args))
		if err == nil {
			err = flagsFromEnvironment(flags, func(name string) string {
				return map[string]string{"LANEKEEPER_AWS_VERIFY_TARGET_GROUP": c.variable}[name]
			})
		}
		if (err != nil) != (c.want == "") || err == nil && aws.mode != c.want {
			t.Errorf("%q with the variable %q gave %s and %v", c.args, c.variable, aws.mode, err)
		}
	}
}
