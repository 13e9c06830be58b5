package elb

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
)

// maxTagged is how many ARNs DescribeTags takes.
const maxTagged = 20

// idTags carry a target group's id: the controller's own, and EKS Auto Mode's.
var idTags = []string{"ingress.k8s.aws/resource", "ingress.eks.amazonaws.com/resource"}

// readGroupIDs fills in the empty ids from the target groups' tags. Those never change, so each group is read once.
func readGroupIDs(ctx context.Context, api *elbv2.Client, ids map[string]string) error {
	var unknown []string
	for arn, id := range ids {
		if id == "" {
			unknown = append(unknown, arn)
			ids[arn] = arn // That stays for a group without the tag.
		}
	}
	for arns := range slices.Chunk(unknown, maxTagged) {
		out, err := api.DescribeTags(ctx, &elbv2.DescribeTagsInput{ResourceArns: arns})
		if err != nil {
			return err
		}
		for _, group := range out.TagDescriptions {
			for _, tag := range group.Tags {
				if slices.Contains(idTags, aws.ToString(tag.Key)) {
					ids[aws.ToString(group.ResourceArn)] = aws.ToString(tag.Value)
				}
			}
		}
	}
	return nil
}
