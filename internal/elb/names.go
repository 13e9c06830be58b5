package elb

import (
	"regexp"
	"strings"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
)

var regionLabel = regexp.MustCompile(`^[a-z]{2,4}(-[a-z]+)+-\d+$`)

// Host returns a load balancer's DNS name in lower case, with no "dualstack." and no final dot.
func Host(name string) string {
	return strings.TrimPrefix(strings.ToLower(strings.TrimSuffix(name, ".")), "dualstack.")
}

// parseHost reads a host name of the form [internal-]<name>-<id>.<region>.elb.<domain>. Either result may be empty.
func parseHost(host string) (name, region string) {
	labels := strings.Split(host, ".")
	if dash := strings.LastIndexByte(labels[0], '-'); dash > 0 {
		name = strings.TrimPrefix(labels[0][:dash], "internal-")
	}
	for _, label := range labels[1:] {
		if regionLabel.MatchString(label) {
			return name, label
		}
	}
	return name, ""
}

// Reference describes a load balancer or a target group as the built-in router
// does. Its full name is <name>/<id>, to which analysis templates add a prefix.
func Reference(text string) (v1alpha1.AwsResourceRef, bool) {
	parsed, err := arn.Parse(text)
	parts := strings.Split(parsed.Resource, "/")
	known := len(parts) == 3 && parts[0] == "targetgroup" || len(parts) == 4 && parts[0] == "loadbalancer"
	if err != nil || !known {
		return v1alpha1.AwsResourceRef{}, false
	}
	name, id := parts[len(parts)-2], parts[len(parts)-1]
	if name == "" || id == "" {
		return v1alpha1.AwsResourceRef{}, false
	}
	return v1alpha1.AwsResourceRef{Name: name, ARN: text, FullName: name + "/" + id}, true
}
