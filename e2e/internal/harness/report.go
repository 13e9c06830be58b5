package harness

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/yaml"
)

const reportLines = 40

// report describes the namespace after a failure. It never fails itself.
func (ns *Namespace) report() string {
	var out strings.Builder
	section := func(title string, lines []string, err error) {
		if err != nil {
			lines = append(lines, "unreadable: "+err.Error())
		}
		if len(lines) > 0 {
			fmt.Fprintf(&out, "\n--- %s: %s (last %d of %d)\n%s\n", ns.Name, title, min(len(lines), reportLines),
				len(lines), lastLines(lines, reportLines))
		}
	}
	section("controller log", ns.Log("level="), nil)
	section("plugin log", ns.pluginLog(), nil)

	events, err := ns.events()
	section("events", describe(events, func(e corev1.Event) string {
		return fmt.Sprintf("%s %s %s/%s x%d: %s", e.Type, e.Reason, e.InvolvedObject.Kind, e.InvolvedObject.Name,
			e.Count, e.Message)
	}), err)

	writes, err := ns.cluster.audit.writesTo(ns.Name)
	section("writes to routed objects", describe(writes.ToRoutedObjects(), Write.String), err)

	var ingresses networkingv1.IngressList
	err = ns.client.List(ns.ctx, &ingresses)
	section("load balancer controller", describe(ingresses.Items, func(ing networkingv1.Ingress) string {
		if err := ns.cluster.lbc.LoadBalancer(&ing).Err(); err != nil {
			return err.Error()
		}
		return ""
	}), err)

	var rollouts rolloutsv1.RolloutList
	err = ns.client.List(ns.ctx, &rollouts)
	section("Rollout status", describe(rollouts.Items, func(ro rolloutsv1.Rollout) string {
		text, _ := yaml.Marshal(map[string]rolloutsv1.RolloutStatus{ro.Name: ro.Status})
		return string(text)
	}), err)
	return out.String()
}

// pluginLog also has what names no namespace yet concerns all: a crash of the plugin or the controller.
func (ns *Namespace) pluginLog() []string {
	return slices.DeleteFunc(ns.controller.Log(), func(line string) bool {
		signs := []string{"panic: ", "fatal error: ", "plugin process exited", "harness: "}
		crash := slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(line, sign) })
		return !crash && !containsAll(line, "] plugin", ns.Name)
	})
}

func (ns *Namespace) events() ([]corev1.Event, error) {
	var list corev1.EventList
	err := ns.client.List(ns.ctx, &list)
	slices.SortStableFunc(list.Items, func(a, b corev1.Event) int {
		return cmp.Or(a.LastTimestamp.Compare(b.LastTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	return list.Items, err
}

// describe leaves out the items whose text is empty.
func describe[T any](items []T, text func(T) string) []string {
	var lines []string
	for _, item := range items {
		if line := text(item); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}
