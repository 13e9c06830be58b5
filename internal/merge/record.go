package merge

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/doc"
)

const (
	// Annotation holds the record on a routed object.
	Annotation = "rollouts.argoproj.io/lanekeeper"
	// MaxRecord leaves room for other annotations in Kubernetes' 256 KiB.
	MaxRecord = 192 << 10

	version = 1
)

// ErrNewer marks a record that a later release wrote. It must not be overwritten.
var ErrNewer = errors.New("was written by a newer release")

// Record says what each Rollout applied to one object.
type Record struct {
	Version int `json:"version"`
	// Object is the carrier's namespace/name, so that a copy elsewhere claims nothing.
	Object  string  `json:"object"`
	Entries []Entry `json:"rollouts"`
}

// Owner names a Rollout. A later Rollout of the same name takes its entry over.
type Owner struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func (o Owner) String() string { return o.Namespace + "/" + o.Name }

// Entry is one Rollout's part of a record.
type Entry struct {
	Owner
	UID string `json:"uid"`
	// Cluster tells apart the clusters that share Istio's primary, as none can see the others' Rollouts.
	Cluster string `json:"cluster,omitempty"`
	// Written is when this Rollout last changed more than the record.
	Written time.Time `json:"written,omitzero"`
	// Fields is the base of everything but header and mirror routes.
	Fields Base `json:"fields,omitempty"`
	// Routes is the base of the header and mirror routes, and Steps their names.
	Routes Base     `json:"routes,omitempty"`
	Steps  []string `json:"steps,omitempty"`
	// Services are those that the Rollout put in ALB actions, so that one it renames is no stranger.
	Services []string `json:"services,omitempty"`
	// Sums has a member for each route that is shared with a weighted stranger.
	Sums map[string]Sum `json:"sums,omitempty"`
}

// Sum is the weight that a Rollout divides, and what strangers held beside it.
type Sum struct {
	Ours   int64 `json:"ours"`
	Others int64 `json:"others"`
}

// ParseRecord opens the record of the object at namespace/name. With an error,
// or for another object's record, the result is empty and safe to use.
func ParseRecord(text, object string) (Record, error) {
	empty := Record{Version: version, Object: object}
	if text == "" {
		return empty, nil
	}
	// A later format may not decode, but its version still does.
	var record Record
	err := kjson.Unmarshal([]byte(text), &record)
	if err != nil {
		var head struct {
			Version int `json:"version"`
		}
		_ = kjson.Unmarshal([]byte(text), &head)
		record.Version = head.Version
	}
	if record.Version > version {
		return empty, fmt.Errorf("%w (version %d)", ErrNewer, record.Version)
	} else if err != nil {
		return empty, fmt.Errorf("is corrupt (%w)", err)
	}
	if record.Version != version || slices.ContainsFunc(record.Entries, Entry.corrupt) {
		return empty, errors.New("is corrupt (it is not in a known format)")
	}
	if record.Object != object {
		return empty, nil
	}
	return record, nil
}

// corrupt also catches a base that would withdraw more than any router owns.
func (e Entry) corrupt() bool {
	for _, base := range []Base{e.Fields, e.Routes} {
		for key := range base {
			if key != "metadata" && key != "spec" || base.In(key) == nil {
				return true
			}
		}
		for key := range base.In("metadata") {
			if key != "annotations" || base.In("metadata", key) == nil {
				return true
			}
		}
	}
	return e.Namespace == "" || e.Name == ""
}

// Entry returns the owner's entry, and whether the record has one.
func (r Record) Entry(owner Owner) (Entry, bool) {
	for _, entry := range r.Entries {
		if entry.Owner == owner {
			return entry, true
		}
	}
	return Entry{Owner: owner}, false
}

// Without returns the record less the owner's entry.
func (r Record) Without(owner Owner) Record {
	r.Entries = slices.DeleteFunc(slices.Clone(r.Entries), func(e Entry) bool { return e.Owner == owner })
	return r
}

// With returns the record with entry in place of its owner's.
func (r Record) With(entry Entry) Record {
	r = r.Without(entry.Owner)
	r.Entries = append(r.Entries, entry)
	slices.SortFunc(r.Entries, func(a, b Entry) int { return cmp.Compare(a.String(), b.String()) })
	return r
}

// Stamp returns o carrying the record. A record with no entry leaves no annotation.
func (r Record) Stamp(o doc.Object) (doc.Object, error) {
	var want Want
	annotation := want.In("metadata", "annotations", Annotation).Drop()
	if len(r.Entries) > 0 {
		annotation.Set(doc.Text(r))
	}
	return Merge(o, nil, &want, nil)
}
