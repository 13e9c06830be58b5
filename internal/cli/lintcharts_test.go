package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/util/workqueue"
)

// BenchmarkLintOneChart checks 150 services, each with an Application and a values file.
// In turns with that it has helm alone render them, with as many processes at once.
func BenchmarkLintOneChart(b *testing.B) {
	const services = 150
	pinned, _ := filepath.Abs("../../.tools/judges/helm/bin")
	b.Setenv("PATH", pinned+string(os.PathListSeparator)+os.Getenv("PATH"))
	if _, err := exec.LookPath("helm"); err != nil {
		b.Skip("helm is not installed; run make conformance-tools")
	}
	dir := b.TempDir()
	objects := strings.ReplaceAll(example(b, "nginx.yaml"), "web", "{{ .Release.Name }}")
	files := map[string]string{
		"chart/Chart.yaml":         "{apiVersion: v2, name: service, version: 1.0.0}",
		"chart/templates/all.yaml": edited(b, objects, "setWeight: 20", "setWeight: {{ .Values.weight }}"),
	}
	for i := range services {
		files[fmt.Sprintf("values/app%d.yaml", i)] = fmt.Sprint("weight: ", 1+i%50)
		files[fmt.Sprintf("apps/app%d.yaml", i)] = fmt.Sprintf(`{apiVersion: argoproj.io/v1alpha1, kind: Application,
  metadata: {name: app%d}, spec: {destination: {namespace: shop}, source: {path: chart, helm: {valueFiles: [/values/app%[1]d.yaml]}}}}`, i)
	}
	b.Chdir(dir)
	for name, text := range files {
		_ = os.MkdirAll(filepath.Dir(name), 0o700) // The write fails without it.
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			b.Fatal(err)
		}
	}
	var inHelm, inLint time.Duration
	for b.Loop() {
		start := time.Now()
		workqueue.ParallelizeUntil(b.Context(), runtime.GOMAXPROCS(0), services, func(i int) {
			name := fmt.Sprint("app", i)
			helm := exec.CommandContext(b.Context(), "helm", "template", name, "./chart", "-n", "shop", "-f", "values/"+name+".yaml")
			if out, err := helm.CombinedOutput(); err != nil {
				b.Errorf("%v: %s", err, out)
			}
		})
		inHelm, start = inHelm+time.Since(start), time.Now()
		if out, _, err := lanekeeper(b, "", "lint", "-f", "."); err != nil || !strings.Contains(out, "Checked 150 Rollouts: 0 errors") {
			b.Fatalf("%.2000s", out)
		}
		inLint += time.Since(start)
	}
	b.ReportMetric(inHelm.Seconds()/float64(b.N), "helm-s/op")
	b.ReportMetric(inLint.Seconds()/float64(b.N), "lint-s/op")
	b.ReportMetric(inLint.Seconds()/inHelm.Seconds(), "lint/helm")
}
