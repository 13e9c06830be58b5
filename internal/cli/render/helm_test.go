package render

import (
	"strings"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
)

func TestAChartIsToldThatTheClusterHasEveryRoutedKind(t *testing.T) {
	checkout(t, withChart(map[string]string{}))
	args := strings.Join(told(load(t, Options{}), "args"), " ")
	for _, kind := range (config.Loader{}).Kinds() {
		if !strings.Contains(args, "--api-versions="+kind.APIVersion+","+kind.APIVersion+"/"+kind.Name+" ") {
			t.Errorf("helm is not told of %s in %s", kind.Name, kind.APIVersion)
		}
	}
}
