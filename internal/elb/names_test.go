package elb

import (
	"regexp"
	"strings"
	"testing"
)

// balancerName is what AWS allows.
var balancerName = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9-]{0,30}[A-Za-z0-9])?$`)

func FuzzHost(f *testing.F) {
	for _, seed := range []string{"k8s-shop-web-0a1b2c", "A", "us-east-1", "dualstack.web-1.eu-west-1.elb.amazonaws.com.", "-.", ""} {
		f.Add(seed, uint32(0))
		f.Add(seed, uint32(41)) // dualstack, internal, and a final dot
	}
	f.Fuzz(func(t *testing.T, text string, choice uint32) {
		// The region goes into the address of a signed request.
		host := Host(text)
		if name, region := parseHost(host); !strings.Contains(host, name) || !strings.Contains(host, region) ||
			strings.ContainsAny(region, "./:@?#\n") {
			t.Fatalf("%q gives the name %q and the region %q", text, name, region)
		}
		if !balancerName.MatchString(text) || strings.HasPrefix(strings.ToLower(text), "internal") {
			return
		}
		pick := func(options ...string) string {
			option := options[choice%uint32(len(options))]
			choice /= uint32(len(options))
			return option
		}
		want := pick("eu-west-1", "us-gov-east-1", "cn-northwest-1", "eusc-de-east-1")
		spelt := pick("", "dualstack.", "DualStack.") + pick("", "internal-") + text + "-123456789." + want + ".elb.amazonaws.com" +
			pick("", ".", ".cn")
		if name, region := parseHost(Host(spelt)); name != strings.ToLower(text) || region != want {
			t.Fatalf("%q gives the name %q and the region %q", spelt, name, region)
		}
	})
}

func FuzzARN(f *testing.F) {
	const prefix = "arn:aws-cn:elasticloadbalancing:cn-north-1:123456789012:"
	for _, seed := range []string{"web", prefix + "targetgroup/web/1f", prefix + "loadbalancer/app/web/1f",
		prefix + "listener/app/web/1f/2e", prefix + "targetgroup//", "arn:"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		ref, ok := Reference(text)
		if name, id, _ := strings.Cut(ref.FullName, "/"); ok && (ref.ARN != text || !strings.HasPrefix(text, "arn:") ||
			!strings.HasSuffix(text, "/"+ref.FullName) || name != ref.Name || name == "" || id == "" || strings.Contains(id, "/")) {
			t.Fatalf("%q gives %+v", text, ref)
		}
		if !ok && ref.ARN+ref.Name+ref.FullName != "" {
			t.Fatalf("%q is refused, yet gives %+v", text, ref)
		}
		if !balancerName.MatchString(text) {
			return
		}
		for kind, known := range map[string]bool{"targetgroup/": true, "loadbalancer/app/": true, "listener/app/": false} {
			if ref, ok := Reference(prefix + kind + text + "/1f"); ok != known || ok && ref.FullName != text+"/1f" {
				t.Fatalf("%s%s gives %+v", kind, text, ref)
			}
		}
	})
}
