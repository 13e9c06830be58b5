package cli

import (
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/doctor"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/health"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
)

const doctorLong = `Check one Rollout, or all in a namespace, and the installation. Each finding is ok, a note, a
warning or a fault, and its remedy follows "->". Without NAME, only the Rollouts that have a warning
or a fault are listed. It writes nothing, and exits with 1 if it finds a fault.

  rollout, pods    Is it invalid, degraded, paused or aborted? Does stable have its pods?
  controller       Does the controller have a pod, renew its Lease, and reconcile this Rollout?
  plugin           Does argo-rollouts-config register the plugin, with args that it accepts?
  rbac             May the controller's ServiceAccount read and write the routed objects?
  config, objects  Would the plugin refuse its block in the Rollout, or a routed object?
  weights          Are the wanted weights and routes live? If not, who wrote the object last?
  metadata         Does status.albs agree with the Ingresses and TargetGroupBindings?
  hold, routing    Is the plugin making the controller wait, or failing, and since when?
  blue-green       Is it stuck on an inherited checkpoint, or in a rollback?

Any other name is the id of one of lint's checks. A check that your rights forbid is a warning.`

const doctorExamples = `  # Find out why a Rollout is not moving
  lanekeeper doctor web -n shop

  # Check the installation and every Rollout
  lanekeeper doctor -A

  # List the Rollouts that can move to Lanekeeper now
  lanekeeper doctor --migration -A`

func newDoctor() *cobra.Command {
	var connection kubeFlags
	var output format
	var migration bool
	d := doctor.Doctor{ParseArgs: parsePluginArgs}
	cmd := &cobra.Command{
		Use:     "doctor [NAME]",
		Short:   "Check the installation, and say why a Rollout is not moving",
		Long:    doctorLong,
		Example: doctorExamples,
		Args:    rolloutArg, ValidArgsFunction: connection.completeRollout,
		RunE: func(cmd *cobra.Command, args []string) error {
			c, rollouts, err := connection.rollouts(cmd.Context(), args)
			if err != nil {
				return err
			}
			d.Client, d.ControllerNamespace = c, connection.controller
			result := doctorResult{Rollouts: []doctor.Report{}, Installation: health.Findings{}}
			examine := d.Examine
			if migration {
				examine = d.ExamineMigration
			}
			for _, ro := range rollouts {
				report := examine(cmd.Context(), ro)
				result.Rollouts = append(result.Rollouts, report)
				result.count(report.Findings)
			}
			entryChecked := slices.ContainsFunc(result.Installation, func(f health.Finding) bool { return f.Check == "plugin" })
			switch {
			case len(rollouts) == 0:
				result.count(d.ExamineInstallation(cmd.Context(), connection.chosenNamespace()))
			case len(args) == 0 && !migration && !entryChecked:
				result.count(d.ExamineUnusedEntry(cmd.Context(), connection.chosenNamespace()))
			}
			switch {
			case output != "":
				err = output.write(cmd.OutOrStdout(), result)
			case migration:
				result.printMigration(cmd.OutOrStdout())
			case len(args) > 0:
				report := result.Rollouts[0]
				printFindings(cmd.OutOrStdout(), "Rollout "+report.Namespace+"/"+report.Name, report.Findings)
			default:
				result.print(cmd.OutOrStdout())
			}
			if err == nil && result.Faults > 0 {
				err = fmt.Errorf("found %s", count(result.Faults, "fault"))
			}
			return err
		},
	}
	connection.bind(cmd)
	connection.bindAll(cmd)
	connection.bindController(cmd)
	output.bind(cmd, "print every finding, as json or yaml")
	cmd.Flags().StringVar(&d.Account, "service-account", "argo-rollouts", "the controller's ServiceAccount")
	cmd.Flags().BoolVar(&migration, "migration", false,
		"say which Rollouts can move to Lanekeeper now; each thing that one still needs is a fault")
	connection.bindFieldManager(cmd)
	return cmd
}

type doctorResult struct {
	Rollouts []doctor.Report `json:"rollouts"`
	// Installation has the findings that are not about one Rollout, each once.
	Installation health.Findings `json:"installation"`
	Faults       int             `json:"faults"`
}

// count adds findings to the count of faults, and to Installation. It skips those that Installation has already.
func (r *doctorResult) count(findings health.Findings) {
	for _, finding := range findings {
		if slices.Contains(r.Installation, finding) {
			continue
		}
		if finding.Installation {
			r.Installation = append(r.Installation, finding)
		}
		if finding.Level == health.Fault {
			r.Faults++
		}
	}
}

// ownFindings are those about one Rollout that are not OK.
func ownFindings(report doctor.Report) health.Findings {
	return lists.Filter(report.Findings, func(f health.Finding) bool { return !f.Installation && f.Level != health.OK })
}

func (r *doctorResult) printInstallation(w io.Writer) {
	findings := lists.Filter(r.Installation, func(f health.Finding) bool { return f.Level != health.OK })
	if len(findings) > 0 {
		printFindings(w, "Installation", findings)
	}
}

// print prints the findings of the installation, and of each Rollout that has a warning or a fault.
func (r *doctorResult) print(w io.Writer) {
	r.printInstallation(w)
	for _, report := range r.Rollouts {
		if findings := ownFindings(report); findings.Has(health.Warning, health.Fault) {
			printFindings(w, "Rollout "+report.Namespace+"/"+report.Name, findings)
		}
	}
	switch {
	case r.Faults > 0:
	case len(r.Rollouts) == 0:
		fmt.Fprintln(w, "No Rollouts found, and no fault in the installation.")
	default:
		fmt.Fprintf(w, "No fault found in the installation or in %s.\n", count(len(r.Rollouts), "Rollout"))
	}
}

// printMigration lists the Rollouts that can move, then those that cannot, and only counts the rest.
func (r *doctorResult) printMigration(w io.Writer) {
	r.printInstallation(w)
	reports := map[doctor.Migration][]doctor.Report{}
	for _, report := range r.Rollouts {
		reports[report.Migration] = append(reports[report.Migration], report)
	}
	verdicts := map[doctor.Migration]string{doctor.Ready: "can move now", doctor.Blocked: "cannot move yet"}
	for _, report := range slices.Concat(reports[doctor.Ready], reports[doctor.Blocked]) {
		heading := fmt.Sprintf("Rollout %s/%s %s", report.Namespace, report.Name, verdicts[report.Migration])
		printFindings(w, heading, ownFindings(report))
	}
	fmt.Fprintf(w, "Can move now: %d. Not yet: %d. Moved already: %d. No router to move: %d.\n",
		len(reports[doctor.Ready]), len(reports[doctor.Blocked]), len(reports[doctor.Moved]), len(reports[doctor.NotNeeded]))
}

func printFindings(w io.Writer, heading string, findings health.Findings) {
	paint := paletteFor(w)
	fmt.Fprintln(w, paint.bold(printable(heading)))
	colours := map[health.Level]func(string) string{
		health.OK: paint.green, health.Note: paint.bold, health.Warning: paint.yellow, health.Fault: paint.red,
	}
	for _, finding := range findings {
		level := colours[finding.Level](fmt.Sprintf("%-7s", finding.Level))
		fmt.Fprintf(w, "  %s %-10s %s\n", level, finding.Check, printable(finding.Message))
		if finding.Remedy != "" {
			printLine(w, "%21s-> %s", "", finding.Remedy)
		}
	}
}
