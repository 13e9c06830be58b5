package stringmatch

import "strings"

// CoversHost reports whether the hostname outer matches every host that inner does, ignoring case.
// Either may be a wildcard, such as *.example.com. An empty outer and a bare * match every host.
func CoversHost(outer, inner string) bool {
	outer, inner = strings.ToLower(outer), strings.ToLower(inner)
	if suffix, isWildcard := strings.CutPrefix(outer, "*"); isWildcard {
		return strings.HasSuffix(inner, suffix)
	}
	return outer == "" || outer == inner
}
