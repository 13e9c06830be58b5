package elb

import (
	"context"
	"errors"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

// Targets says of each address or instance in a target group whether it is healthy.
type Targets map[string]bool

// Targets returns a target group's members, as read no earlier than since.
func (c *Client) Targets(ctx context.Context, group string, since time.Time) (Targets, error) {
	return c.targets.Get(ctx, group, since)
}

func (c *Client) listTargets(ctx context.Context, group string, _ Targets) (Targets, error) {
	parsed, err := arn.Parse(group)
	if err != nil {
		return nil, err
	}
	api, err := c.api(ctx, parsed.Region)
	if err != nil {
		return nil, err
	}
	out, err := api.DescribeTargetHealth(ctx, &elbv2.DescribeTargetHealthInput{TargetGroupArn: &group})
	if c.Mode == Auto && isDenial(err) {
		return nil, cannotAsk(errors.New("DescribeTargetHealth is denied"))
	} else if err != nil {
		return nil, err
	}
	targets := Targets{}
	for _, target := range out.TargetHealthDescriptions {
		if target.Target != nil && target.TargetHealth != nil {
			id := aws.ToString(target.Target.Id)
			targets[id] = targets[id] || target.TargetHealth.State == types.TargetHealthStateEnumHealthy
		}
	}
	return targets, nil
}
