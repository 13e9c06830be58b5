package elb

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

func TestEachKindOfAWSConditionIsRead(t *testing.T) {
	got := conditionsOf(types.Rule{Conditions: []types.RuleCondition{
		{Field: new(HostField), Values: []string{"a.io"}, HostHeaderConfig: &types.HostHeaderConditionConfig{Values: []string{"a.io", "B.io"}}},
		{Field: new(PathField), RegexValues: []string{"^/A"}},
		{Field: new(PathField), PathPatternConfig: &types.PathPatternConditionConfig{RegexValues: []string{"^/b"}}},
		{Field: new(HeaderField), HttpHeaderConfig: &types.HttpHeaderConditionConfig{HttpHeaderName: new("X-Beta"), Values: []string{"on"}}},
		{Field: new("http-request-method"), HttpRequestMethodConfig: &types.HttpRequestMethodConditionConfig{Values: []string{"GET"}}},
		{Field: new("source-ip"), SourceIpConfig: &types.SourceIpConditionConfig{Values: []string{"192.0.2.0/24"}}},
		{Field: new("query-string"), QueryStringConfig: &types.QueryStringConditionConfig{
			Values: []types.QueryStringKeyValuePair{{Key: new("k"), Value: new("v")}, {Value: new("w")}},
		}},
	}})
	const want = `host-header  a.io
host-header  b.io
http-header x-beta on
http-request-method  get
path-pattern  ^/A
path-pattern  ^/b
query-string  =w
query-string  k=v
source-ip  192.0.2.0/24`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
