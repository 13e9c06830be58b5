package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/argoproj/argo-rollouts/rollout/trafficrouting/plugin/rpc"
	"github.com/argoproj/argo-rollouts/utils/plugin/types"
	goplugin "github.com/hashicorp/go-plugin"
)

var handshake = goplugin.HandshakeConfig{
	ProtocolVersion: 1, MagicCookieKey: "ARGO_ROLLOUTS_RPC_PLUGIN", MagicCookieValue: "trafficrouter",
}

// idleFloor measures what no plugin can beat. A step ends when a plugin that does nothing has been asked
// for every weight. An abort needs no call, so it ends when the API server has stored every status.abort.
func (b *bench) idleFloor(t *trial, w workload) sharedCost {
	dir, err := os.MkdirTemp("", "bench")
	t.must(err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	calls := filepath.Join(dir, "calls")
	w.pluginBinary, err = os.Executable()
	t.must(err)
	w.pluginArgs = []string{calls}
	f := b.install(t, w)
	return b.median(f, func() (c sharedCost) {
		f.awaitPaused(f.members, 1)
		t.must(os.Truncate(calls, 0))
		sent := f.patchStatuses(f.members, skipFirstPause)
		f.awaitPaused(f.members, 3)
		c.step = span(sent, firstCalls(t, calls))
		sent = f.patchStatuses(f.members, abort)
		c.abort = span(sent, []time.Time{time.Now()})
		f.await("aborted", func(ro *rolloutsv1.Rollout) bool { return ro.Status.AbortedAt != nil })
		return c
	})
}

// firstCalls reads when the idle plugin was first asked for a weight above 0, for each Rollout.
func firstCalls(t *trial, path string) (times []time.Time) {
	text, err := os.ReadFile(path)
	t.must(err)
	called := map[string]bool{}
	for line := range strings.Lines(string(text)) {
		var name string
		var at int64
		_, err := fmt.Sscan(line, &name, &at)
		t.must(err)
		if !called[name] {
			called[name], times = true, append(times, time.Unix(0, at))
		}
	}
	return times
}

// serveIdlePlugin is this program as the controller's plugin. Its first argument is the file for its calls.
func serveIdlePlugin() {
	calls, err := os.OpenFile(os.Args[1], os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
	goplugin.Serve(&goplugin.ServeConfig{
		HandshakeConfig: handshake,
		Plugins:         goplugin.PluginSet{"RpcTrafficRouterPlugin": &rpc.RpcTrafficRouterPlugin{Impl: idlePlugin{calls}}},
	})
}

// idlePlugin routes nothing, and notes when it is asked for a weight above 0.
type idlePlugin struct{ calls *os.File }

type (
	rollout      = *rolloutsv1.Rollout
	destinations = []rolloutsv1.WeightDestination
)

func (p idlePlugin) SetWeight(ro rollout, weight int32, _ destinations) (none types.RpcError) {
	if weight > 0 {
		fmt.Fprintln(p.calls, ro.Name, time.Now().UnixNano())
	}
	return none
}

func (idlePlugin) VerifyWeight(rollout, int32, destinations) (types.RpcVerified, types.RpcError) {
	return types.NotImplemented, types.RpcError{}
}

func (idlePlugin) Type() string                      { return "Idle" }
func (idlePlugin) InitPlugin() (none types.RpcError) { return none }
func (idlePlugin) UpdateHash(rollout, string, string, destinations) (none types.RpcError) {
	return none
}
func (idlePlugin) SetHeaderRoute(rollout, *rolloutsv1.SetHeaderRoute) (none types.RpcError) {
	return none
}
func (idlePlugin) SetMirrorRoute(rollout, *rolloutsv1.SetMirrorRoute) (none types.RpcError) {
	return none
}
func (idlePlugin) RemoveManagedRoutes(rollout) (none types.RpcError) { return none }
