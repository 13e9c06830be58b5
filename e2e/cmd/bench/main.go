// Command bench measures a fleet of Rollouts on Argo's built-in routers and on Lanekeeper, one after the
// other on one harness.
//
// The controller keeps its default rate limits, except in the row shared-qps. The plugin keeps its defaults, except
// for a quicker refresh in the row albs. Each side gets a fresh controller.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

var rowNames = []string{
	"alb", "albs", "mesh", "gateway", "traefik", "shared", "shared-qps", "abort", "rest", "ingresses",
}

type settings struct {
	rows                                  []string
	rollouts, sharing, resting, ingresses int
	runs                                  int
	window                                time.Duration
}

func (s settings) has(row string) bool { return slices.Contains(s.rows, row) }

func main() {
	if os.Getenv(handshake.MagicCookieKey) != "" {
		serveIdlePlugin()
		return
	}
	s, err := parse()
	if err == nil {
		err = run(s)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func parse() (settings, error) {
	var s settings
	rows := flag.String("rows", strings.Join(rowNames, ","), "the rows to run")
	flag.IntVar(&s.rollouts, "rollouts", 40,
		"Rollouts in the rows alb, albs, mesh, gateway and traefik, and in each half of the row abort")
	flag.IntVar(&s.sharing, "sharing", 100, "Rollouts on the one Ingress of the rows shared and shared-qps")
	flag.IntVar(&s.runs, "runs", 5, "runs on each side of the row shared-qps")
	flag.IntVar(&s.resting, "resting", 400, "Rollouts in the rows rest and ingresses")
	flag.IntVar(&s.ingresses, "ingresses", 5000, "Ingresses that no Rollout names, in the row ingresses")
	flag.DurationVar(&s.window, "window", 65*time.Second,
		"how long to watch at rest; the default spans two refreshes of status.alb")
	flag.Parse()
	s.rows = strings.Split(*rows, ",")
	for _, row := range s.rows {
		if !slices.Contains(rowNames, row) {
			return s, fmt.Errorf("there is no row %q; give some of %s", row, strings.Join(rowNames, ","))
		}
	}
	if min(s.rollouts, s.sharing, s.runs, s.resting, s.ingresses) < 1 || s.window <= 0 || flag.NArg() > 0 {
		return s, errors.New("give only flags, with values above zero")
	}
	return s, nil
}

func run(s settings) (err error) {
	cluster, err := harness.Start(context.Background(), os.Stderr)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()
	b := &bench{settings: s, cluster: cluster}
	if b.store, err = watchRollouts(cluster.Config); err != nil {
		return err
	}
	if err := b.addOtherLoadBalancers(); err != nil {
		return err
	}
	// What was measured is worth printing even if a later row fails.
	defer func() {
		fmt.Printf("\n%s/%s, %d cores. Pods, AWS and the Gateway controller are fakes.\n",
			runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
		err = errors.Join(err, b.table.print(os.Stdout))
	}()
	for _, row := range []struct {
		chosen bool
		run    func() error
	}{
		{s.has("alb"), b.albRow},
		{s.has("albs"), b.albsRow},
		{s.has("mesh"), b.meshRow},
		{s.has("gateway"), b.gatewayRow},
		{s.has("traefik"), b.traefikRow},
		{s.has("shared"), b.sharedRow},
		{s.has("shared-qps"), b.sharedQPSRow},
		{s.has("abort"), b.abortRow},
		{s.has("rest") || s.has("ingresses"), b.restRows},
	} {
		if row.chosen && err == nil {
			err = row.run()
		}
	}
	return err
}
