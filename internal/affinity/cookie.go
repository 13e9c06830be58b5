package affinity

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// The limits keep a pattern within Istio's 1,024 bytes, and a header within Gateway API's 4,096.
const (
	maxName      = 128
	maxAttribute = 1024
)

// Cookie is the sessionAffinity block of a Rollout's plugin config.
type Cookie struct {
	Name        string        `json:"cookieName" help:"The cookie's name, which is required. Give each Rollout on a host its own."`
	MaxAge      time.Duration `json:"maxAge" help:"How long the cookie lasts after the last response, such as 24h. Default: until the browser closes."`
	Domain      string        `json:"domain" help:"The cookie's Domain. Default: the request's host alone."`
	Path        string        `json:"path" help:"The cookie's Path. It must cover every weighted route. Default /."`
	Secure      bool          `json:"secure" help:"Whether browsers send the cookie over HTTPS only. Default false."`
	HTTPOnly    *bool         `json:"httpOnly" help:"Whether the cookie is hidden from scripts. Default true."`
	SameSite    string        `json:"sameSite" help:"Strict, Lax or None, which needs secure. Default: the browser's."`
	Partitioned bool          `json:"partitioned" help:"Whether browsers keep the cookie for each top-level site. It needs secure. Default false."`
}

var sameSites = map[string]http.SameSite{
	"": http.SameSiteDefaultMode, "strict": http.SameSiteStrictMode, "lax": http.SameSiteLaxMode,
	"none": http.SameSiteNoneMode,
}

func (c Cookie) path() string { return cmp.Or(c.Path, "/") }

func (c Cookie) header(value string) string {
	cookie := http.Cookie{
		Name: c.Name, Value: value, Path: c.path(), Domain: c.Domain, MaxAge: int(c.MaxAge / time.Second),
		Secure: c.Secure, HttpOnly: c.HTTPOnly == nil || *c.HTTPOnly,
		SameSite: sameSites[strings.ToLower(c.SameSite)], Partitioned: c.Partitioned,
	}
	return cookie.String()
}

// Identity returns the name, path and domain. Of two cookies with the same identity, a browser keeps only one.
func (c Cookie) Identity() string {
	return (&http.Cookie{Name: c.Name, Path: c.path(), Domain: strings.ToLower(c.Domain)}).String()
}

// CoversHost reports whether a browser accepts the cookie from a host. For a wildcard, one host that matches is enough.
func (c Cookie) CoversHost(host string) bool {
	domain, host := "."+strings.TrimPrefix(strings.ToLower(c.Domain), "."), strings.ToLower(host)
	suffix, wildcard := strings.CutPrefix(host, "*")
	return c.Domain == "" || strings.HasSuffix("."+host, domain) || wildcard && strings.HasSuffix(domain, suffix)
}

// CoversPath reports whether a browser sends the cookie to a path and those below it.
func (c Cookie) CoversPath(path string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(c.path(), "/")+"/")
}

// Fault is why a cookie cannot be used.
type Fault struct{ Cause, Remedy string }

// Faults returns each setting that a proxy would refuse or misread, or for which a browser would drop the cookie.
func (c Cookie) Faults() []Fault {
	var faults []Fault
	require := func(ok bool, key, value, remedy string) {
		if !ok {
			faults = append(faults, Fault{fmt.Sprintf("sessionAffinity.%s is %.60q", key, value), remedy})
		}
	}
	// Envoy reads a percent sign in a header as the start of a variable.
	valid := func(cookie http.Cookie, text string, limit int) bool {
		return cookie.Valid() == nil && len(text) <= limit && !strings.Contains(text, "%")
	}
	_, knownSameSite := sameSites[strings.ToLower(c.SameSite)]
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(strings.ToLower(c.Name), prefix) }
	hasDot := c.Domain == "" || strings.Contains(strings.Trim(c.Domain, "."), ".")
	const setSecure = "set secure: true, or browsers drop the cookie"

	require(valid(http.Cookie{Name: c.Name}, c.Name, maxName), "cookieName", c.Name,
		fmt.Sprintf("give a name of up to %d letters, digits and signs such as - _ and ., with no space or %%", maxName))
	require(valid(http.Cookie{Name: "a", Path: c.Path}, c.Path, maxAttribute) && c.path()[0] == '/', "path", c.Path,
		fmt.Sprintf("give an ASCII path of up to %d bytes that begins with /, with no ; or %%", maxAttribute))
	require(valid(http.Cookie{Name: "a", Domain: c.Domain}, c.Domain, maxAttribute) && hasDot, "domain", c.Domain,
		"give a DNS name such as example.com, with no scheme, port or *")
	require(c.MaxAge == 0 || c.MaxAge >= time.Second, "maxAge", c.MaxAge.String(), "give a second or more, such as 24h")
	require(knownSameSite, "sameSite", c.SameSite, "give Strict, Lax or None")
	require(c.Secure || !strings.EqualFold(c.SameSite, "None"), "sameSite", c.SameSite, setSecure)
	require(c.Secure || !c.Partitioned, "partitioned", "true", setSecure)
	require(c.Secure || !hasPrefix("__secure-") && !hasPrefix("__host-"), "cookieName", c.Name, setSecure)
	require(!hasPrefix("__host-") || c.Domain == "" && c.path() == "/", "cookieName", c.Name,
		"remove domain and path, or browsers drop the cookie")
	return faults
}
