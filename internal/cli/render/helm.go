package render

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/manifest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

var (
	releaseName     = regexp.MustCompile(`^[a-z0-9]([-a-z0-9.]{0,51}[a-z0-9])?$`)
	namespaceName   = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`)
	notInName       = regexp.MustCompile(`[^a-z0-9]+`)
	templateInError = regexp.MustCompile(`([\w./-]+/templates/[\w./-]*\w)(?::(\d+))?`)
)

// routedAPIs are those that a chart may ask for before it renders a Rollout or a route.
var routedAPIs = map[string][]string{
	"argoproj.io/v1alpha1":               {"Rollout"},
	"networking.k8s.io/v1":               {"Ingress"},
	"networking.istio.io/v1":             {"VirtualService", "DestinationRule"},
	"networking.istio.io/v1beta1":        {"VirtualService", "DestinationRule"},
	"networking.istio.io/v1alpha3":       {"VirtualService", "DestinationRule"},
	"gateway.networking.k8s.io/v1":       {"HTTPRoute", "GRPCRoute"},
	"gateway.networking.k8s.io/v1beta1":  {"HTTPRoute", "ReferenceGrant"},
	"gateway.networking.k8s.io/v1alpha2": {"TCPRoute", "TLSRoute"},
}

// release is a chart with all that helm needs to render it.
type release struct {
	chart           *chart
	name, namespace string
	// values are merged in order. With withoutDefaults they take the place of the chart's values.yaml.
	values          []*file
	withoutDefaults bool
	parameters      []parameter
	kubeVersion     string
	apiVersions     []string
}

// parameter is one value, as for --set. With isString it is as for --set-string, and with file as for --set-file.
type parameter struct {
	name, value string
	isString    bool
	file        *file
}

// addChartRoots plans a chart that nothing may name, once for each list of values files.
func (l *loader) addChartRoots(dir string, variants [][]*file) {
	c := l.chart(dir)
	for _, values := range variants {
		j := l.addRoot(dir, l.repo.name(dir), l.repo.name(filepath.Join(dir, chartFile)))
		if resource.String(c.metadata, "type") == "library" {
			j.root.uses.Insert(filepath.Join(dir, valuesFile))
			j.done = true
			return
		}
		j.root.values = values
		for i, f := range values {
			j.root.name += []string{" with ", " and "}[min(i, 1)] + f.name
		}
		name := notInName.ReplaceAllString(strings.ToLower(resource.String(c.metadata, "name")), "-")
		name = cmp.Or(strings.Trim(fmt.Sprintf("%.53s", name), "-"), "release")
		l.planRelease(j, &release{chart: c, name: name, values: values})
		j.steps = append(j.steps, func(context.Context) error {
			failed := slices.ContainsFunc(j.unchecked, func(u Unchecked) bool { return u.Check != "" })
			if failed || len(values) > 0 || slices.ContainsFunc(j.objects, isRollout) || !c.hasRolloutTemplate() {
				return nil
			}
			return hint("give the Applications or HelmReleases that name it, give --values, or --exclude it",
				"the chart has a Rollout, which its default values do not render")
		})
	}
}

func (c *chart) hasRolloutTemplate() bool {
	for name, f := range c.files {
		if strings.HasPrefix(name, "templates/") && rolloutDocument.Match(f.data) {
			return true
		}
	}
	return false
}

// planRelease adds the step that renders a release. Earlier steps may still add values.
func (l *loader) planRelease(j *job, r *release) {
	j.root.uses.Insert(r.chart.uses()...)
	for _, f := range r.values {
		j.root.uses.Insert(f.path)
	}
	if r.chart.mayHoldOwners && j.turn != helmReleases {
		j.turn = withOwners
	}
	r.namespace = cmp.Or(r.namespace, l.Namespace, "default")
	j.steps = append(j.steps, func(ctx context.Context) error {
		objects, err := l.renderRelease(ctx, j, r)
		j.add(objects, r.namespace)
		if len(r.chart.remote) > 0 && !errors.Is(err, errNoTool) {
			r.reportRemoteDependencies(j, err)
			return nil
		}
		return err
	})
}

// reportRemoteDependencies says that a chart was rendered, or failed, without some of its dependencies.
func (r *release) reportRemoteDependencies(j *job, failure error) {
	const remedy = "run helm dependency build before lint"
	if failure != nil {
		all := append(r.inputs(), r.chart.all()...)
		j.report(hint(remedy, "the dependency %s is not in the repository, and without it %s",
			r.chart.remote[0].name, unreadable(failure).Message), mayHoldRollout(all...) || mayHoldOwners(all))
		return
	}
	for _, remote := range r.chart.remote {
		j.report(hint(remedy, "the dependency %s is not in the repository", remote.name), r.configuresRollout(remote.key))
	}
}

// inputs returns the values and parameters as text.
func (r *release) inputs() []*file {
	files := slices.Clone(r.values)
	for _, p := range r.parameters {
		files = append(files, &file{data: []byte(p.name + ": " + p.value)})
	}
	return files
}

// configuresRollout reports whether the values of a dependency show a sign of a Rollout.
func (r *release) configuresRollout(key string) bool {
	for _, f := range append(r.inputs(), cmp.Or(r.chart.files[valuesFile], &file{})) {
		values, _ := f.mapping()
		for name, value := range values {
			if (name == key || strings.HasPrefix(name, key+".")) && mayHoldRollout(asFile(resource.Object{name: value})) {
				return true
			}
		}
	}
	return false
}

func (l *loader) renderRelease(ctx context.Context, j *job, r *release) ([]manifest.Object, error) {
	if r.chart.err != nil {
		return nil, r.chart.err
	}
	args, files, names, err := r.arguments()
	if err != nil {
		return nil, err
	}
	helm, err := exec.LookPath("helm")
	if err != nil {
		return nil, hint("install Helm 3.16 or later", "helm %w, so no chart was checked", errNoTool)
	}
	copyChart := r.chart.copy
	if r.withoutDefaults {
		copyChart = r.chart.copyWithoutValues
	}
	chartDir, err := copyChart()
	if err != nil {
		return nil, err
	}
	dir, err := l.writeFiles(files)
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	replacer := strings.NewReplacer(append(names, chartDir, l.repo.name(r.chart.dir))...)
	output, err := runTool(ctx, dir, replacer, helm, append(args, "--", r.name, chartDir)...)
	if err != nil {
		return nil, r.explain(err)
	}
	objects, err := l.parseOutput(j, output)
	l.placeInChart(objects, output, r, j.owner)
	return objects, err
}

// arguments returns helm's flags, the files that they name, and pairs of such a name and the real one.
// Whatever comes from the input follows an equals sign, so that it cannot be read as a flag.
func (r *release) arguments() (args []string, files map[string][]byte, names []string, err error) {
	if !releaseName.MatchString(r.name) || !namespaceName.MatchString(r.namespace) {
		return nil, nil, nil, hint("use lower-case letters, digits and inner dashes, and at most 53 for a release",
			"helm takes no release %q in the namespace %q", r.name, r.namespace)
	}
	// A schema may refer to any URL or file, which helm would read.
	args = []string{"template", "--namespace=" + r.namespace, "--skip-tests", "--skip-schema-validation"}
	versions := slices.Clone(r.apiVersions)
	for version, kinds := range routedAPIs {
		versions = append(versions, version)
		for _, kind := range kinds {
			versions = append(versions, version+"/"+kind)
		}
	}
	slices.Sort(versions)
	args = append(args, "--api-versions="+strings.Join(versions, ","))
	if r.kubeVersion != "" {
		args = append(args, "--kube-version="+r.kubeVersion)
	}
	files = map[string][]byte{}
	add := func(f *file) string {
		name := fmt.Sprintf("values-%d.copy", len(files))
		files[name], names = f.data, append(names, name, cmp.Or(f.name, "the inline values"))
		return name
	}
	for _, f := range r.values {
		args = append(args, "--values="+add(f))
	}
	for _, p := range r.parameters {
		switch {
		case p.file != nil && strings.ContainsAny(p.name, "=,"): // helm would read what follows as another path.
			return nil, nil, nil, hint("correct its name", "a file parameter is named %q", p.name)
		case p.file != nil:
			args = append(args, "--set-file="+p.name+"="+add(p.file))
		case p.isString:
			args = append(args, "--set-string="+p.name+"="+p.value)
		default:
			args = append(args, "--set="+p.name+"="+p.value)
		}
	}
	return args, files, names, nil
}

// explain puts helm's error into the template that it names.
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
