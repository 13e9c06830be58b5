package deploy

import (
	"cmp"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/toolchain"
)

// job is the label that the PodMonitor gives its targets.
const job = "lanekeeper"

// operatorObject and the specs below have the Prometheus Operator's fields that our files use.
type operatorObject[Spec any] struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta
	Spec     Spec
}

type podMonitorSpec struct {
	Selector            struct{ MatchLabels labels.Set }
	PodMetricsEndpoints []struct {
		Port, Interval string
		HonorLabels    bool
		Relabelings    []struct {
			Action, Regex, Replacement, TargetLabel string
			SourceLabels                            []string
		}
	}
}

type ruleSpec struct {
	Groups []struct {
		Name  string
		Rules []alert
	}
}

type alert struct {
	Alert, Expr, For    string
	Labels, Annotations map[string]string
}

func monitoringPath(file string) string { return filepath.Join(root, "deploy", "monitoring", file) }

func monitoringObject(t *testing.T, file, kind string) *object {
	t.Helper()
	return find(t, parse(t, read(t, monitoringPath(file))), kind, "lanekeeper")
}

func alerts(t *testing.T) (all []alert) {
	t.Helper()
	for _, group := range typed[operatorObject[ruleSpec]](t, monitoringObject(t, "rules.yaml", "PrometheusRule")).Spec.Groups {
		all = append(all, group.Rules...)
	}
	if len(all) == 0 {
		t.Fatal("found no alert")
	}
	return all
}

// promtool runs a command in a folder that holds the files.
func promtool(t *testing.T, files map[string]string, args ...string) {
	t.Helper()
	installed, err := filepath.Abs(filepath.Join(root, toolchain.ConformanceTools, "promtool", "bin", "promtool"))
	must(t, err)
	program, err := exec.LookPath(installed)
	if err != nil {
		if program, err = exec.LookPath("promtool"); err != nil {
			toolchain.SkipUnlessCI(t, "promtool is not installed; run `make conformance-tools`")
		}
	}
	cmd := command(t, program, args...)
	cmd.Dir = t.TempDir()
	for name, content := range files {
		must(t, os.WriteFile(filepath.Join(cmd.Dir, name), []byte(content), 0o600))
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
}

func metricsPort(t *testing.T, pod corev1.PodSpec) string {
	t.Helper()
	env := pod.Containers[0].Env
	at := slices.IndexFunc(env, func(v corev1.EnvVar) bool { return v.Name == "LANEKEEPER_METRICS_ADDR" })
	if at < 0 {
		t.Fatalf("metrics are off: %+v", env)
	}
	host, port, err := net.SplitHostPort(env[at].Value)
	if err != nil || host != "" {
		t.Fatalf("want a port on every address of the pod, got %q", env[at].Value)
	}
	return port
}

// checkScrape follows the PodMonitor as the Operator and Prometheus would, and fails unless it ends at the plugin.
func checkScrape(t *testing.T, pod corev1.PodTemplateSpec) {
	t.Helper()
	monitor := typed[operatorObject[podMonitorSpec]](t, monitoringObject(t, "podmonitor.yaml", "PodMonitor")).Spec
	if !monitor.Selector.MatchLabels.AsSelector().Matches(labels.Set(pod.Labels)) || len(monitor.PodMetricsEndpoints) != 1 {
		t.Fatalf("want one endpoint on pods with %v, got %+v", pod.Labels, monitor)
	}
	endpoint := monitor.PodMetricsEndpoints[0]
	if !slices.ContainsFunc(pod.Spec.Containers[0].Ports, func(p corev1.ContainerPort) bool { return p.Name == endpoint.Port }) {
		t.Errorf("the controller has no port %s", endpoint.Port)
	}
	if !endpoint.HonorLabels {
		t.Error("the controller's namespace would replace each Rollout's")
	}
	for _, ip := range []string{"192.0.2.1", "2001:db8::1"} {
		target := map[string]string{"__address__": net.JoinHostPort(ip, "8090"), "job": "argo-rollouts/lanekeeper"}
		for _, step := range endpoint.Relabelings {
			if step.Action != "replace" || len(step.SourceLabels) > 1 {
				t.Fatalf("this test cannot follow %+v", step)
			}
			source := target[strings.Join(step.SourceLabels, "")]
			if pattern := regexp.MustCompile("^(?:" + cmp.Or(step.Regex, "(.*)") + ")$"); pattern.MatchString(source) {
				target[step.TargetLabel] = pattern.ReplaceAllString(source, step.Replacement)
			}
		}
		if want := net.JoinHostPort(ip, metricsPort(t, pod.Spec)); target["__address__"] != want || target["job"] != job {
			t.Errorf("want %s in the job %s, got %v", want, job, target)
		}
	}
}

func controllerPod(t *testing.T, objects []*object) corev1.PodTemplateSpec {
	t.Helper()
	return typed[appsv1.Deployment](t, find(t, objects, "Deployment", "argo-rollouts")).Spec.Template
}

func TestMonitoringReachesThePluginInArgosManifests(t *testing.T) {
	for _, file := range []string{"install.yaml", "namespace-install.yaml"} {
		t.Run(file, func(t *testing.T) {
			objects := parse(t, kustomize(t, map[string]string{
				file: withoutCRDs(argoFile(t, "manifests/"+file)),
				"kustomization.yaml": "namespace: delivery\nresources: [" + file + ", deploy/monitoring]\n" +
					"components: [deploy/kustomize/plugin, deploy/monitoring/controller]" + ownImage,
			}))
			renderedController(t, objects).check(t)
			checkScrape(t, controllerPod(t, objects))
			for _, kind := range []string{"PodMonitor", "PrometheusRule"} {
				if namespace := find(t, objects, kind, "lanekeeper").GetNamespace(); namespace != "delivery" {
					t.Errorf("the %s is in %q, away from the controller", kind, namespace)
				}
			}
			dashboards := typed[corev1.ConfigMap](t, find(t, objects, "ConfigMap", "lanekeeper-dashboard"))
			if dashboards.Data["lanekeeper.json"] != read(t, monitoringPath("dashboard.json")) {
				t.Error("the ConfigMap lacks the dashboard")
			}
		})
	}
}

func TestMonitoringReachesThePluginInTheChart(t *testing.T) {
	helm, chart := findHelm(t), cmp.Or(os.Getenv(chartEnv), fakeChart)
	stock := controllerPod(t, parse(t, withoutCRDs(argoFile(t, "manifests/install.yaml"))))
	for file, aws := range map[string]bool{"values.yaml": false, "values-with-aws.yaml": true} {
		t.Run(file, func(t *testing.T) {
			args := []string{"template", "argo-rollouts", chart, "--set", "installCRDs=false", "-f", valuesPath("values-image.yaml")}
			if aws {
				args = append(args, "-f", valuesPath("values-aws.yaml"))
			} else if chart == fakeChart { // It has no defaults.
				args = append(args, "--set", "serviceAccount.create=true,providerRBAC.enabled=true")
			}
			objects := parse(t, output(t, command(t, helm, append(args, "-f", monitoringPath("helm/"+file))...)))
			c, pod := renderedController(t, objects), controllerPod(t, objects)
			c.check(t)
			if chart == fakeChart { // It has no labels and no ports.
				pod.Labels, pod.Spec.Containers[0].Ports = stock.Labels, stock.Spec.Containers[0].Ports
			}
			checkScrape(t, pod)
			if aws {
				checkAWS(t, c, find(t, objects, "ServiceAccount", c.pod.ServiceAccountName).GetAnnotations(),
					typed[rbacv1.ClusterRole](t, find(t, objects, "ClusterRole", "argo-rollouts")).Rules)
			}
		})
	}
}

func TestAlertsFireWhenTheyShould(t *testing.T) {
	promtool(t, map[string]string{
		"rules.yaml":  text(t, monitoringObject(t, "rules.yaml", "PrometheusRule").Object["spec"]),
		"alerts.yaml": read(t, "testdata", "alerts.yaml"),
	}, "test", "rules", "alerts.yaml")
}

func TestEveryAlertIsTestedFiringAndSilent(t *testing.T) {
	var file struct {
		Tests []struct {
			Checks []struct {
				Alertname string
				Alerts    []any `json:"exp_alerts"`
			} `json:"alert_rule_test"`
		}
	}
	must(t, yaml.Unmarshal([]byte(read(t, "testdata", "alerts.yaml")), &file))
	firing, silent := map[string]bool{}, map[string]bool{}
	for _, test := range file.Tests {
		for _, check := range test.Checks {
			if len(check.Alerts) > 0 {
				firing[check.Alertname] = true
			} else {
				silent[check.Alertname] = true
			}
		}
	}
	for _, a := range alerts(t) {
		if !firing[a.Alert] || !silent[a.Alert] {
			t.Errorf("%s is tested firing: %t, and silent: %t", a.Alert, firing[a.Alert], silent[a.Alert])
		}
		delete(silent, a.Alert)
	}
	for name := range silent {
		t.Errorf("%s is silent only because there is no such rule", name)
	}
}

func TestEveryAlertIsNamedInTheSectionOfTheRunbookThatItLinksTo(t *testing.T) {
	sections := map[string]string{}
	for section := range strings.SplitSeq(read(t, root, "docs", "runbook.md"), "\n## ") {
		heading, text, _ := strings.Cut(section, "\n")
		sections["docs/runbook.md#"+strings.ToLower(strings.ReplaceAll(heading, " ", "-"))] = text
	}
	for _, a := range alerts(t) {
		if link := a.Annotations["runbook"]; !strings.Contains(sections[link], "`"+a.Alert+"`") {
			t.Errorf("%s does not name %s", link, a.Alert)
		}
	}
}
