// Package service reads the ports and selectors of Kubernetes Services.
package service

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Kind is the Service resource.
var Kind = &traffic.Kind{Name: "Service", APIVersion: "v1", Resource: "services"}

// EndpointsKind is always read live. Stock RBAC may get Endpoints, but neither watch them nor read EndpointSlices.
var EndpointsKind = &traffic.Kind{Name: "Endpoints", APIVersion: "v1", Resource: "endpoints", Unwatched: true}

// Revision is the pod template hash that a Service selects.
func Revision(service resource.Object) string {
	return resource.String(service, "spec", "selector", v1alpha1.DefaultRolloutUniqueLabelKey)
}

// Port is one port of a Service. Target is a number or a name.
type Port struct {
	Name, Target, AppProtocol string
	Number                    int64
}

// Ports are all the ports of a Service.
type Ports []Port

// Read returns the ports of the Service at ref.
func Read(ctx context.Context, read traffic.Reader, ref traffic.Ref) (Ports, error) {
	service, err := read.Get(ctx, ref)
	return PortsOf(service), err
}

// Assume returns a made-up Service with these ports, for a preview. It has no metadata, so Stored hides it from checks.
func Assume(ports []any) resource.Object {
	return resource.Object{"spec": resource.Object{"ports": ports}}
}

// Stored reads a Service for a check. For one made by Assume, the error is ErrNotFound.
func Stored(ctx context.Context, read traffic.Reader, ref traffic.Ref) (resource.Object, error) {
	service, err := read.Get(ctx, ref)
	if err == nil && service["metadata"] == nil {
		return nil, ref.NotFound()
	}
	return service, err
}

// PortsOf returns the ports of a Service.
func PortsOf(service resource.Object) Ports {
	var ports Ports
	for _, item := range resource.List(service, "spec", "ports") {
		port := Port{Name: resource.String(item, "name"), Number: resource.Int(item, "port")}
		port.Target, port.AppProtocol = port.String(), resource.String(item, "appProtocol")
		if target := resource.Get(item, "targetPort"); target != nil {
			port.Target = fmt.Sprint(target)
		}
		ports = append(ports, port)
	}
	return ports
}

func (p Port) String() string { return strconv.FormatInt(p.Number, 10) }

// Find returns the port with this name or number.
func (ports Ports) Find(spelling string) (Port, bool) {
	return lists.Find(ports, func(p Port) bool { return spelling != "" && (p.Name == spelling || p.String() == spelling) })
}

// Counterpart returns the port that does the job of another Service's port. An
// experiment's Service exposes container ports, so the numbers often differ.
func (ports Ports) Counterpart(other Port) (Port, bool) {
	for _, spelling := range []string{other.Target, other.String(), other.Name} {
		if port, ok := ports.Find(spelling); ok {
			return port, true
		}
	}
	if len(ports) == 1 {
		return ports[0], true
	}
	return Port{}, false
}

func (ports Ports) String() string {
	return cmp.Or(strings.Join(lists.Map(ports, Port.String), ", "), "none")
}
