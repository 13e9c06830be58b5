package cli

import (
	"strings"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine"
)

func TestTheControllersScopeIsReadFromItsCommandLine(t *testing.T) {
	t.Setenv("POD_NAMESPACE", "home")
	for command, want := range map[string]engine.Controller{
		"controller": {Namespace: "home"},
		"controller --namespaced --instance-id=blue":              {Instance: "blue", Namespace: "home", Namespaced: true},
		"controller --qps 50 --instance-id blue --namespace shop": {Instance: "blue", Namespace: "shop"},
	} {
		if got := *controllerOf(strings.Fields(command)); got != want {
			t.Errorf("%s gives %+v, want %+v", command, got, want)
		}
	}
}
