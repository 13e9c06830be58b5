package proxy_test

import (
	"reflect"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/proxy"
)

func TestEachFactHasItsSource(t *testing.T) {
	for _, p := range proxy.All() {
		for field, value := range reflect.ValueOf(p).Fields() {
			if value.Kind() == reflect.Struct && !value.IsZero() && value.FieldByName("Source").IsZero() {
				t.Errorf("%s of %s has no source", field.Name, p.Name)
			}
		}
		if p.GatewayController != nil && len(p.Ranking.Is.Orders) == 0 {
			t.Errorf("%s has no order of matches", p.Name)
		}
	}
}

// The sizes are those that RE2 itself gives.
func TestARegexProgramIsNeverEstimatedTooSmall(t *testing.T) {
	const cookie = `^(?:(?:.*;)?\s*__Host-storefront-canary=lanekeeper-0123456789-canary-`
	for pattern, size := range map[string]int{
		`^(?:[a-z0-9_])$`: 5, `^(?:..)$`: 18, `^(?:[^a])$`: 10, `^(?:(ab|cd|ef))$`: 10, `^qa-.*`: 12, `^(?:é+)$`: 5,
		`^(?:[a-f0-9]{32})$`: 66, `^(?:[a-z]{1,20})$`: 41, `^(?:.*@example\.com)$`: 22,
		cookie + `(?:10|20|30|40|50|60|70|80|90)\s*(?:;.*)?)$`: 102,
	} {
		if got := proxy.RegexProgram(pattern); got < size || got > size+3 {
			t.Errorf("%s has size %d, and the estimate is %d", pattern, size, got)
		}
	}
}
