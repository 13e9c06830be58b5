package fakeaws

import (
	"encoding/xml"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

const (
	xmlNamespace = "http://elasticloadbalancing.amazonaws.com/doc/2015-12-01/"
	maxPageSize  = 400
	maxARNs      = 20
)

type apiError struct {
	status        int
	Code, Message string
}

func refusal(code, format string, args ...any) *apiError {
	return &apiError{http.StatusBadRequest, code, fmt.Sprintf(format, args...)}
}

// call is one request of AWS's query protocol.
type call struct {
	account *Account
	caller
	form      url.Values
	behaviour Behaviour
}

// ServeHTTP answers with the state at the request's arrival, however long the answer takes.
func (a *Account) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == getMetricDataPath {
		a.getMetricData(w, r)
		return
	}
	if err := r.ParseForm(); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	c := &call{account: a, caller: callerOf(r), form: r.Form}
	action := r.Form.Get("Action")
	res, failure := c.answer(action)
	select {
	case <-time.After(c.behaviour.Latency):
	case <-r.Context().Done():
		return
	}

	w.Header().Set("Content-Type", "text/xml")
	var body struct {
		XMLName xml.Name
		Error   *apiError
		Result  *result
	}
	if failure != nil {
		w.WriteHeader(failure.status)
		body.XMLName, body.Error = xml.Name{Space: xmlNamespace, Local: "ErrorResponse"}, failure
	} else {
		res.XMLName.Local = action + "Result"
		body.XMLName, body.Result = xml.Name{Space: xmlNamespace, Local: action + "Response"}, res
	}
	_ = xml.NewEncoder(w).Encode(body) // It fails only when the caller has gone.
}

func (c *call) answer(action string) (*result, *apiError) {
	a := c.account
	a.mu.Lock()
	defer a.mu.Unlock()

	a.calls[action]++
	c.behaviour = a.behaviour
	for lb := range c.named() {
		lb.calls[action]++
		c.behaviour = c.behaviour.plus(lb.behaviour)
	}
	describe, known := actions[action]
	switch {
	case c.behaviour.Down:
		return nil, &apiError{http.StatusServiceUnavailable, "ServiceUnavailable", "Service is unavailable"}
	case c.behaviour.Throttled || !a.limiter.Allow():
		return nil, refusal("Throttling", "Rate exceeded")
	case c.behaviour.Denied || !a.roles[c.app].use(elbPrefix+action):
		return nil, &apiError{http.StatusForbidden, "AccessDenied",
			"No identity-based policy allows the " + elbPrefix + action + " action"}
	case !known:
		return nil, refusal("InvalidAction", "The fake has no action %q", action)
	}
	return describe(c)
}

// named returns the load balancers that any parameter names, whole or in part.
func (c *call) named() map[*LoadBalancer]bool {
	named := map[*LoadBalancer]bool{}
	for key := range c.form {
		for _, index := range []map[string]*LoadBalancer{c.account.owners, c.account.byName} {
			if lb, ok := index[c.form.Get(key)]; ok {
				named[lb] = true
			}
		}
	}
	return named
}

func (c *call) list(name string) []string {
	var values []string
	for {
		value, ok := c.form[name+".member."+strconv.Itoa(len(values)+1)]
		if !ok {
			return values
		}
		values = append(values, value[0])
	}
}

// page cuts out the page that the call asks for, and puts the next one's marker into res.
func page[T any](c *call, all []T, res *result) ([]T, *apiError) {
	start, size := 0, maxPageSize
	var err error
	if c.form.Has("PageSize") {
		if size, err = strconv.Atoi(c.form.Get("PageSize")); err != nil || size < 1 || size > maxPageSize {
			return nil, refusal("ValidationError", "PageSize must be from 1 to %d", maxPageSize)
		}
	}
	if c.form.Has("Marker") {
		if start, err = strconv.Atoi(c.form.Get("Marker")); err != nil || start < 0 {
			return nil, refusal("ValidationError", "The marker is not valid")
		}
	}
	if c.behaviour.PageSize > 0 {
		size = min(size, c.behaviour.PageSize)
	}
	if start+size < len(all) {
		res.NextMarker = strconv.Itoa(start + size)
	}
	return all[min(start, len(all)):min(start+size, len(all))], nil
}
