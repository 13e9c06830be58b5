package cli

import (
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/spf13/cobra"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/cluster"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/manifest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/preview"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/service"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

type planCommand struct {
	kube           kubeFlags
	files          []string
	step, weight   int32
	output         format
	summary, abort bool
	crossNamespace crossNamespace
}

const planLong = `Show what each step of an update will change in the routed objects. It writes nothing. It reads
rendered manifests with -f, and otherwise the cluster, where an update in progress starts at its
current step. Revisions that do not exist yet are called stable-hash and canary-hash.

  + adds a field    ~ changes a field    - removes a field    = is the resulting split

It exits with 1 if the plugin would refuse a step, or if no Rollout uses the plugin. Admission
webhooks are not asked. To check many Rollouts, charts or overlays, use the lint command.`

const planExamples = `  # Show the changes of every step
  lanekeeper plan -f rollout.yaml

  # Show the canary's share at each step and after an abort, for a chart
  helm template web charts/web | lanekeeper plan -f - --summary --abort

  # Print a live Rollout's objects as they will be at step 2
  lanekeeper plan web -n shop --step 2 -o yaml`

func newPlan() *cobra.Command {
	var p planCommand
	cmd := &cobra.Command{
		Use:     "plan [NAME] [-f FILE|DIR|-]",
		Short:   "Show what an update will do to each routed object",
		Long:    planLong,
		Example: planExamples,
		Args:    rolloutArg, ValidArgsFunction: p.kube.completeRollout,
		RunE: p.run,
	}
	p.kube.bind(cmd)
	p.kube.bindAll(cmd)
	p.kube.bindController(cmd)
	p.output.bind(cmd, "print the objects after the last step shown, as a json or yaml List")
	flags := cmd.Flags()
	p.crossNamespace.bindForCommand(flags)
	flags.StringArrayVarP(&p.files, "filename", "f", nil, filenameUsage)
	flags.Int32Var(&p.step, "step", 0, "show only step `N`, counted from 0, as a change from the input")
	flags.Int32Var(&p.weight, "weight", 0, "show only weight `N`, with no header route, mirror or experiment")
	flags.BoolVar(&p.summary, "summary", false,
		"print a table of the canary's share by step and router; +beta is a header or mirror route")
	flags.BoolVar(&p.abort, "abort", false,
		"end with an abort: at --step or --weight, or else at the step with the most routes and weight")
	flags.Lookup("namespace").Usage += "; with -f, that of objects that name none"
	cmd.MarkFlagsMutuallyExclusive("step", "weight")
	cmd.MarkFlagsMutuallyExclusive("summary", "output")
	return cmd
}

func (p *planCommand) run(cmd *cobra.Command, args []string) error {
	source, rollouts, err := p.load(cmd, args)
	if err != nil {
		return err
	}
	report := newPlanReport(cmd, p.output != "" || p.summary)
	played, refused := preview.NewStore(source), 0
	for _, ro := range rollouts {
		err := p.play(cmd, report, played, ro)
		if err != nil {
			report.refusal(err, placeOf(source, rollout.Ref(ro)), rollout.Ref(ro))
			refused++
		}
	}
	if refused > 0 {
		return fmt.Errorf("the plan fails for %s", count(refused, "Rollout"))
	}
	if p.output != "" {
		return p.output.write(cmd.OutOrStdout(), report.list(cmd.Context(), played))
	}
	return nil
}

// placeOf is "file:line: " for a Rollout in a manifest, and empty for one in a cluster.
func placeOf(source traffic.Reader, ro traffic.Ref) string {
	if files, ok := source.(*preview.Files); ok {
		found, _ := files.Find(ro)
		return fmt.Sprintf("%s:%d: ", found.File, found.Line)
	}
	return ""
}

func (p *planCommand) play(cmd *cobra.Command, report *planReport, played *preview.Store, ro *v1alpha1.Rollout) error {
	report.rollout(ro)
	loader := config.LoaderFor(ro)
	loader.CrossNamespace = p.crossNamespace.policy
	cfg, err := loader.Load(ro)
	ro, unread := rollout.WithWorkload(cmd.Context(), played, ro)
	if err := errors.Join(err, preview.Validate(ro)); err != nil {
		return err
	}
	report.warn(traffic.Flatten(unread))
	report.warn(cfg.Warnings(cmd.Context(), played, ro, config.DefaultName, config.GatewayPluginName))
	stages, err := p.stages(cmd, cfg, ro)
	if err != nil {
		return err
	}
	isUpdate := len(stages) > 1
	if p.abort {
		peak := preview.Peak(cfg, stages)
		stages = append(stages[:peak+1], preview.Abort(stages[peak]))
	}
	summary := newPlanSummary(ro, cfg)
	if p.summary {
		defer summary.print(cmd.OutOrStdout())
	}
	now := time.Now()
	for _, stage := range stages {
		outcome := played.Play(cmd.Context(), cfg, stage, now)
		if err := preview.CheckSize(cfg, ro, outcome.Weighted); err != nil && isUpdate {
			return err
		}
		report.stage(stage, outcome)
		summary.add(stage, outcome)
		if outcome.Err != nil {
			return outcome.Err
		}
	}
	return nil
}

func (p *planCommand) stages(cmd *cobra.Command, cfg config.Config, ro *v1alpha1.Rollout) ([]preview.Stage, error) {
	maxWeight, steps := rollout.MaxWeight(ro), len(rollout.Canary(ro).Steps)
	switch {
	case cmd.Flags().Changed("weight") && (p.weight < 0 || int64(p.weight) > maxWeight):
		return nil, rollout.Ref(ro).Errorf("it cannot have weight %d", p.weight).
			WithHint("give --weight from 0 to %d", maxWeight)
	case cmd.Flags().Changed("weight"):
		return []preview.Stage{preview.AtWeight(ro, p.weight)}, nil
	case cmd.Flags().Changed("step") && (p.step < 0 || int(p.step) >= steps):
		return nil, rollout.Ref(ro).Errorf("it has no step %d", p.step).
			WithHint("it has %s, counted from 0", count(steps, "step"))
	case cmd.Flags().Changed("step"):
		return []preview.Stage{preview.AtStep(ro, int(p.step))}, nil
	}
	if err := preview.CheckSize(cfg, ro, 1); err != nil {
		return nil, err
	}
	return preview.Update(ro), nil
}

// load returns the Rollouts that use the plugin, and where to read their objects.
func (p *planCommand) load(cmd *cobra.Command, args []string) (traffic.Reader, []*v1alpha1.Rollout, error) {
	var source traffic.Reader
	var err error
	var stored []resource.Object
	switch {
	case len(p.files) > 0:
		source, stored, err = p.loadFiles(cmd.InOrStdin(), cmd.ErrOrStderr(), args)
	case len(args) == 0 && !p.kube.all:
		err = errors.New("nothing to plan; name a Rollout, or give -f or -A")
	default:
		source, stored, err = p.kube.rollouts(cmd.Context(), args)
	}
	var rollouts []*v1alpha1.Rollout
	for _, object := range stored {
		if cluster.HasPlugins(object) {
			ro, decodeErr := rollout.Decode(object)
			if decodeErr != nil {
				err = errors.Join(err, fmt.Errorf("%s%w", placeOf(source, traffic.RefOf(traffic.Rollout, object)), decodeErr))
				continue
			}
			if config.LoaderFor(ro).Uses(ro) {
				rollouts = append(rollouts, ro)
				continue
			}
		}
		printLine(cmd.ErrOrStderr(), "note: skipped %s, which does not use %s",
			traffic.RefOf(traffic.Rollout, object), config.DefaultName)
	}
	if err == nil && len(rollouts) == 0 {
		err = fmt.Errorf("found %s, and none uses %s; check the input, or run lanekeeper migrate on it",
			count(len(stored), "Rollout"), config.DefaultName)
	}
	return source, rollouts, err
}

func (p *planCommand) loadFiles(
	stdin io.Reader, notes io.Writer, names []string,
) (traffic.Reader, []resource.Object, error) {
	loaded, err := manifest.Load(p.files, stdin, preview.Reads)
	for _, skipped := range loaded.Skipped {
		printLine(notes, "note: skipped %v", skipped)
	}
	if err := errors.Join(append(loaded.Failed, err)...); err != nil {
		return nil, nil, err
	}
	files := preview.NewFiles(loaded.Objects, p.kube.namespace)
	rollouts, err := files.Rollouts()
	if err != nil {
		return nil, nil, err
	}
	rollouts = slices.DeleteFunc(rollouts, func(ro resource.Object) bool {
		return len(names) > 0 && resource.String(ro, "metadata", "name") != path.Base(names[0])
	})
	if len(names) > 0 && len(rollouts) == 0 {
		return nil, nil, fmt.Errorf("the input has no Rollout %s; check the name", names[0])
	}
	if !files.Has(service.Kind) && len(rollouts) > 0 {
		files.AssumeServices()
		fmt.Fprintln(notes, "note: the input has no Service, so Services and their ports are not checked")
	}
	return files, rollouts, nil
}
