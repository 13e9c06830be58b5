package elb

import (
	"context"
	"hash/crc32"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

// listenersAge is how long the listeners of a load balancer are believed.
// They rarely change, and asking doubles the calls.
const listenersAge = time.Minute

// Snapshot is one reading of a load balancer. It is never changed.
type Snapshot struct {
	ARN string
	// Rules are the forwarding rules of all its listeners.
	Rules []Rule
	// Groups maps the id of each target group in use to its ARN. An id is
	// <namespace>/<ingress>-<service>:<port>.
	Groups map[string]string

	ids map[string]string // by ARN
	// listeners are ARNs, as they were at listedAt.
	listeners []string
	listedAt  time.Time
}

// Rule is a listener rule.
type Rule struct {
	Conditions Conditions
	// Weights is by target group id, or by ARN for a group that has no id.
	Weights map[string]int64
}

// snapshot reads a load balancer. It reuses the ARN, listeners and target group ids of last, which may be nil.
func (c *Client) snapshot(ctx context.Context, host string, last *Snapshot) (*Snapshot, error) {
	_, region := parseHost(host)
	api, err := c.api(ctx, region)
	if err != nil {
		return nil, err
	}
	if last == nil {
		last = &Snapshot{}
		last.ARN, err = c.find(ctx, api, host)
		if err != nil {
			return nil, err
		}
	}
	s := &Snapshot{ARN: last.ARN, ids: map[string]string{}, listeners: last.listeners, listedAt: last.listedAt}
	rules, err := s.readRules(ctx, api)
	if code(err) == "LoadBalancerNotFound" && last.ids != nil {
		return c.snapshot(ctx, host, nil)
	} else if err != nil {
		return nil, err
	}

	for _, rule := range rules {
		for arn := range forwards(rule) {
			s.ids[arn] = last.ids[arn]
		}
	}
	if err := readGroupIDs(ctx, api, s.ids); err != nil {
		return nil, err
	}
	s.Groups = newestGroups(s.ids, last)
	for _, rule := range rules {
		weights := map[string]int64{}
		for arn, weight := range forwards(rule) {
			weights[s.ids[arn]] += weight
		}
		if len(weights) > 0 {
			s.Rules = append(s.Rules, Rule{Conditions: conditionsOf(rule), Weights: weights})
		}
	}
	return s, nil
}

// newestGroups picks an ARN for each id. While a group is being replaced, the one
// not seen before is the new one, and it stays picked while both are in use.
func newestGroups(ids map[string]string, last *Snapshot) map[string]string {
	groups := map[string]string{}
	for _, arn := range slices.Sorted(maps.Keys(ids)) {
		id := ids[arn]
		picked := groups[id]
		isNew, staysPicked := last.ids[arn] == "", last.Groups[id] == arn && last.ids[picked] != ""
		if picked == "" || isNew || staysPicked {
			groups[id] = arn
		}
	}
	return groups
}

// readRules returns the rules of all listeners. It lists the listeners again when they are old, one is gone, or they
// forward nowhere.
func (s *Snapshot) readRules(ctx context.Context, api *elbv2.Client) ([]types.Rule, error) {
	// The offset keeps load balancers that were found together from being due together.
	age := listenersAge + time.Duration(crc32.ChecksumIEEE([]byte(s.ARN))%60)*time.Second
	if time.Since(s.listedAt) < age {
		rules, err := rulesOf(ctx, api, s.listeners)
		forwarding := slices.ContainsFunc(rules, func(rule types.Rule) bool { return len(forwards(rule)) > 0 })
		if err == nil && forwarding || err != nil && code(err) != "ListenerNotFound" {
			return rules, err
		}
	}
	s.listeners, s.listedAt = nil, time.Now()
	pages := elbv2.NewDescribeListenersPaginator(api,
		&elbv2.DescribeListenersInput{LoadBalancerArn: &s.ARN, PageSize: aws.Int32(pageSize)})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, listener := range page.Listeners {
			s.listeners = append(s.listeners, aws.ToString(listener.ListenerArn))
		}
	}
	return rulesOf(ctx, api, s.listeners)
}

func rulesOf(ctx context.Context, api *elbv2.Client, listeners []string) ([]types.Rule, error) {
	var rules []types.Rule
	for _, listener := range listeners {
		pages := elbv2.NewDescribeRulesPaginator(api,
			&elbv2.DescribeRulesInput{ListenerArn: &listener, PageSize: aws.Int32(pageSize)})
		for pages.HasMorePages() {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return nil, err
			}
			rules = append(rules, page.Rules...)
		}
	}
	return rules, nil
}

// forwards gives a rule's weights by ARN. Authentication actions may come first.
func forwards(rule types.Rule) map[string]int64 {
	weights := map[string]int64{}
	for _, action := range rule.Actions {
		if action.ForwardConfig != nil {
			for _, group := range action.ForwardConfig.TargetGroups {
				weights[aws.ToString(group.TargetGroupArn)] += int64(aws.ToInt32(group.Weight))
			}
		} else if action.TargetGroupArn != nil {
			weights[*action.TargetGroupArn] = 1
		}
	}
	return weights
}
