package kube

import (
	"errors"
	"sync"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// denialAge is how long a read that RBAC has refused is not tried again.
const denialAge = time.Minute

// denials remembers refused reads that plans can do without. It is safe for concurrent use.
type denials struct {
	mu   sync.Mutex
	last map[traffic.Ref]denial
}

type denial struct {
	err error
	at  time.Time
}

// isOptional reports whether only checks read an object or a list.
func isOptional(ref traffic.Ref) bool {
	return ref.Kind.Optional || ref.IsList() && ref.ListNamespace() == ""
}

// Denied reports whether RBAC has lately refused a read that only checks need.
func (c *Client) Denied(ref traffic.Ref) bool {
	return errors.Is(c.denials.get(ref), traffic.ErrForbidden)
}

// get returns the recent refusal of any object of this kind and namespace, or the recent absence of this class.
func (d *denials) get(ref traffic.Ref) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, key := range []traffic.Ref{denialKey(ref), ref} {
		if last := d.last[key]; time.Since(last.at) < denialAge {
			return last.err
		}
	}
	return nil
}

// note remembers a read's error if RBAC refused an optional read, or if an optional cluster-wide object is missing.
func (d *denials) note(ref traffic.Ref, err error) {
	switch {
	case isOptional(ref) && errors.Is(err, traffic.ErrForbidden):
		ref = denialKey(ref)
	case ref.Kind.Optional && ref.Namespace == "" && errors.Is(err, traffic.ErrNotFound): // A class need not exist.
	default:
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.last == nil {
		d.last = map[traffic.Ref]denial{}
	}
	d.last[ref] = denial{err, time.Now()}
}

func denialKey(ref traffic.Ref) traffic.Ref {
	if !ref.IsList() {
		ref.Name = ""
	}
	return ref
}
