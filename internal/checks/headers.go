package checks

import (
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/proxy"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// FindUnderscore returns a finding if a header's name has an underscore, and one of the proxies drops or refuses such
// headers by default. It calls proxies only for such a name.
func FindUnderscore(holder traffic.Ref, headers []string, proxies func() []proxy.Proxy) error {
	name, found := lists.Find(headers, func(name string) bool { return strings.Contains(name, "_") })
	if !found {
		return nil
	}
	for _, p := range proxies() {
		if p.DropsUnderscores.Is {
			return holder.Errorf("by default, %s lets no header %s reach the canary's route", p.Name, name).
				WithHint("name it %s, or ignore this check if the proxy is set to allow underscores",
					strings.ReplaceAll(name, "_", "-"))
		}
	}
	return nil
}
