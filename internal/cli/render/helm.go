package render

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

var (
	errNotDownloaded = errors.New("has not been downloaded")

	notInName       = regexp.MustCompile(`[^a-z0-9]+`)
	templateInError = regexp.MustCompile(`([\w./-]+/templates/[\w./-]*\w)(?::(\d+))?`)
)

// routedAPIs are the APIs that helm is told the cluster has. A chart may ask for one before it renders a Rollout or a
// route.
var routedAPIs = map[string][]string{
	"argoproj.io/v1alpha1":               {"Rollout"},
	"networking.k8s.io/v1":               {"Ingress"},
	"networking.istio.io/v1":             {"VirtualService", "DestinationRule"},
	"networking.istio.io/v1beta1":        {"VirtualService", "DestinationRule"},
	"networking.istio.io/v1alpha3":       {"VirtualService", "DestinationRule"},
	"gateway.networking.k8s.io/v1":       {"HTTPRoute", "GRPCRoute", "TCPRoute", "TLSRoute"},
	"gateway.networking.k8s.io/v1beta1":  {"HTTPRoute", "ReferenceGrant"},
	"gateway.networking.k8s.io/v1alpha2": {"TCPRoute", "TLSRoute"},
	"traefik.io/v1alpha1":                {"TraefikService", "IngressRoute"},
}

// release is a chart with all that helm needs to render it.
type release struct {
	chart           *chart
	name, namespace string
	// values are merged in order. With withoutDefaults they take the place of the chart's values.yaml.
	values          []*file
	withoutDefaults bool
	// flags are more of helm's. What comes from the input follows an equals sign, so that it cannot be read as a flag.
	flags []string
}

// addChartRoots plans to render a chart by itself, once for each list of values files. That is dropped if an owner
// names it.
func (l *loader) addChartRoots(dir string, variants [][]*file) {
	c := l.chart(dir)
	name := notInName.ReplaceAllString(strings.ToLower(resource.String(c.metadata, "name")), "-")
	name = cmp.Or(strings.Trim(fmt.Sprintf("%.53s", name), "-"), "release")
	for _, values := range variants {
		j := l.addRoot(dir, l.repo.name(dir), l.repo.name(filepath.Join(dir, chartFile)))
		if c.metadata["type"] == "library" {
			j.root.uses.Insert(c.uses...)
			return
		}
		l.planRelease(j, &release{chart: c, name: name, values: values})
		if len(values) > 0 {
			j.root.hasValues = true
			j.root.name += " with " + strings.Join(lists.Map(values, func(f *file) string { return f.name }), " and ")
			continue
		}
		j.steps = append(j.steps, func(context.Context) error {
			hasRollout := func(f *file) bool { return rolloutDocument.Match(f.data) }
			if slices.ContainsFunc(j.unchecked, Unchecked.isError) || slices.ContainsFunc(j.objects, isRollout) ||
				!slices.ContainsFunc(lists.Filter(c.all(), isTemplateOfChart), hasRollout) {
				return nil
			}
			return hint("give the Applications or HelmReleases that name it, give --values, or --exclude it",
				"the chart has a Rollout, which its default values do not render")
		})
	}
}

// isTemplateOfChart reports whether helm renders a file. Files of named templates do not count, since a library has
// them whether or not the chart includes them.
func isTemplateOfChart(f *file) bool {
	return strings.Contains(filepath.ToSlash(f.path), "/templates/") && !strings.HasPrefix(filepath.Base(f.path), "_")
}

// planRelease adds the step that renders a release. Earlier steps may still add values.
func (l *loader) planRelease(j *job, r *release) {
	j.root.uses.Insert(r.chart.uses...)
	j.root.use(r.values...)
	if r.chart.mayHoldOwners && j.phase != helmReleases {
		j.phase = withOwners
	}
	r.namespace = cmp.Or(r.namespace, l.Namespace, "default")
	j.steps = append(j.steps, func(ctx context.Context) error {
		if r.chart.remote == "" {
			return l.renderRelease(ctx, j, r)
		}
		j.report(hint("run helm dependency build before lint", "the dependency %s of %s %w", r.chart.remote,
			l.repo.name(r.chart.dir), errNotDownloaded), r.chart.mayHoldOwners || mayHoldRollout(r.inputs()...))
		return nil
	})
}

// set adds a value as --set does, or as --set-string.
func (r *release) set(name, value string, isString bool) {
	flag := "--set="
	if isString {
		flag = "--set-string="
	}
	r.flags = append(r.flags, flag+name+"="+value)
}

// inputs returns the values and parameters as text, and the chart's files if it is in the repository.
func (r *release) inputs() []*file {
	files := append(slices.Clip(r.values), &file{data: []byte(strings.Join(r.flags, "\n"))})
	if r.chart == nil {
		return files
	}
	return append(files, r.chart.all()...)
}

// reportRemoteChart says that a chart is kept elsewhere. Another version of it may lie in the input.
func (l *loader) reportRemoteChart(j *job, name string, values []*file) {
	inputs := append(slices.Clip(values), j.spec())
	for _, c := range l.chartsNamed(name) {
		inputs = append(inputs, c.all()...)
	}
	j.report(hint("unpack that version into a directory of the input, as with helm pull --untar, or "+renderItYourself,
		"the chart %s is not in the repository", name), mayHoldRollout(inputs...))
}

func (l *loader) renderRelease(ctx context.Context, j *job, r *release) error {
	if r.chart.err != nil {
		return r.chart.err
	}
	helm, err := exec.LookPath("helm")
	if err != nil {
		return hint("install Helm 3.16 or later", "helm %w, so no chart was checked", errNoTool)
	}
	// values.schema.json is not checked, because it may refer to any URL or file, which helm would read.
	run := toolRun{
		args:  []string{"template", "--namespace=" + r.namespace, "--skip-tests", "--skip-schema-validation"},
		files: map[string][]byte{},
	}
	for version, kinds := range routedAPIs {
		for _, kind := range kinds {
			run.args = append(run.args, "--api-versions="+version+","+version+"/"+kind)
		}
	}
	for name, f := range r.chart.files {
		if name != valuesFile || !r.withoutDefaults {
			run.files["chart/"+name] = f.data
		}
	}
	for i, f := range r.values {
		name := fmt.Sprintf("values-%d.copy", i)
		run.files[name], run.args = f.data, append(run.args, "--values="+name)
		run.names = append(run.names, name, cmp.Or(f.name, "the inline values"))
	}
	run.args = slices.Concat(run.args, r.flags, []string{"--", r.name, "./chart"})
	output, err := run.output(ctx, helm)
	if err != nil {
		return r.explain(err)
	}
	objects, err := l.parseOutput(j, output)
	l.placeInChart(j, r, objects, output)
	j.add(objects, r.namespace)
	return err
}

// explain gives helm's error a remedy, and the file and line of the template that it names.
func (r *release) explain(failure error) error {
	err := hint("correct the chart or its values", "%w", failure)
	if strings.Contains(failure.Error(), "unknown flag") {
		err.Remedy = "install Helm 3.16 or later"
	}
	if found := templateInError.FindStringSubmatch(failure.Error()); found != nil {
		template := r.chart.template(found[1])
		err.File = template.name
		if filepath.Base(template.path) == filepath.Base(found[1]) {
			err.Line, _ = strconv.Atoi(found[2])
		}
	}
	return err
}
