package elb

import (
	"context"
	"errors"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/aws/smithy-go"
)

// ErrNotFound says that the account has no Application Load Balancer of that host name.
var ErrNotFound = errors.New("AWS has no application load balancer of that name")

// listingAge is how long a list of a region's load balancers is believed.
const listingAge = 10 * time.Second

// find returns a load balancer's ARN. The name in the host name is only a
// guess, so the whole region is listed when that fails.
func (c *Client) find(ctx context.Context, api *elbv2.Client, host string) (string, error) {
	name, region := parseHost(host)
	if !c.byName.Allow() { // Many are wanted, as after a start, and one listing has up to 400.
		if all, _ := c.listings.Get(ctx, region, time.Now().Add(-listingAge)); all[host] != "" {
			return all[host], nil
		}
	}
	if name != "" {
		out, err := api.DescribeLoadBalancers(ctx, &elbv2.DescribeLoadBalancersInput{Names: []string{name}})
		if err != nil && code(err) != "LoadBalancerNotFound" && code(err) != "ValidationError" {
			return "", err
		}
		if err == nil && len(out.LoadBalancers) == 1 && Host(aws.ToString(out.LoadBalancers[0].DNSName)) == host {
			if out.LoadBalancers[0].Type != types.LoadBalancerTypeEnumApplication {
				return "", ErrNotFound
			}
			return aws.ToString(out.LoadBalancers[0].LoadBalancerArn), nil
		}
	}
	all, err := c.listings.Get(ctx, region, time.Now().Add(-listingAge))
	if err == nil && all[host] == "" {
		err = ErrNotFound
	}
	return all[host], err
}

// listAll maps the host name of each of a region's ALBs to its ARN.
func (c *Client) listAll(ctx context.Context, region string, _ map[string]string) (map[string]string, error) {
	api, err := c.api(ctx, region)
	if err != nil {
		return nil, err
	}
	all := map[string]string{}
	pages := elbv2.NewDescribeLoadBalancersPaginator(api, &elbv2.DescribeLoadBalancersInput{PageSize: aws.Int32(pageSize)})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, balancer := range page.LoadBalancers {
			if balancer.Type == types.LoadBalancerTypeEnumApplication {
				all[Host(aws.ToString(balancer.DNSName))] = aws.ToString(balancer.LoadBalancerArn)
			}
		}
	}
	return all, nil
}

func code(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	return ""
}

// Brief returns the text of an AWS error without its request id, so that repeats look alike.
func Brief(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode() + ": " + api.ErrorMessage()
	}
	return err.Error()
}
