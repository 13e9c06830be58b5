package record

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

const (
	// Annotation holds the record on a routed object.
	Annotation = "rollouts.argoproj.io/lanekeeper"
	// MaxSize is the longest record, which is enough for over 1,000 weighted routes.
	// It leaves room for other annotations in Kubernetes' 256 KiB.
	MaxSize = 192 << 10

	version = 1
)

// ErrNewer marks a record that a later version of Lanekeeper wrote. It must not be overwritten.
var ErrNewer = errors.New("was written by a newer version of Lanekeeper")

// Record says what each Rollout applied to one object.
type Record struct {
	// Version is that of the format, and is always 1.
	Version int `json:"version"`
	// Object is the namespace/name of the annotated object, so that a copy elsewhere claims nothing.
	Object string `json:"object"`
	// Entries are sorted by Owner.Compare.
	Entries []Entry `json:"rollouts"`
}

// Owner is the Rollout that an entry belongs to.
type Owner struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	UID       string `json:"uid"`
	// Cluster is set on Istio's kinds, to a digest of the certificate authority of the Rollout's cluster. Clusters that
	// share Istio's primary cannot see each other's Rollouts, so each has its own entry and cleans up only that.
	Cluster string `json:"cluster,omitempty"`
}

// Key names the Rollout within its cluster.
func (o Owner) Key() types.NamespacedName {
	return types.NamespacedName{Namespace: o.Namespace, Name: o.Name}
}

func (o Owner) String() string { return o.Namespace + "/" + o.Name }

// Entry is one Rollout's part of a record.
type Entry struct {
	Owner
	// Written is when this Rollout last changed anything in the object besides the record. The wait of the key settle
	// counts from it, also after a restart.
	Written time.Time `json:"written,omitzero"`
	// Fields says how to revert everything but header, mirror and cookie routes.
	Fields merge.Base `json:"fields,omitempty"`
	// Routes says how to revert those routes, and Steps has their names. The cookie rules are named sessionAffinity.
	Routes merge.Base `json:"routes,omitempty"`
	Steps  []string   `json:"steps,omitempty"`
	// Services are, on an ALB Ingress, the Rollout's stable and canary Service. With them, a plan can remove from an
	// action a Service that the Rollout has stopped using.
	Services []string `json:"services,omitempty"`
	// Claims are the destinations or subsets that no other Rollout may write. Each is the item's identity, or on ALB
	// action/service. An entry from before this key gains it at its next reconcile.
	Claims []string `json:"claims,omitempty"`
	// Sums has a member for each route that the Rollout shares with other destinations that have weight. The router
	// chooses the key, which is weighted.Rule's SumKey.
	Sums map[string]Sum `json:"sums,omitempty"`
	// Affinity is set while the object has cookie rules, which are part of Routes.
	Affinity Affinity `json:"affinity,omitzero"`
	// Idle are the Rollout's backends that have no weight. Only Traefik's kinds have them, as those cannot list one.
	Idle []IdleBackend `json:"idle,omitempty"`

	// encoded caches the entry's JSON in a record with many entries.
	encoded string
}

// IdleBackend is an Item that was taken out of the list at Path. Before is the identity of the item that followed it,
// and is empty if it was the last.
type IdleBackend struct {
	Path   []string        `json:"path"`
	Before string          `json:"before,omitempty"`
	Item   resource.Object `json:"item"`
}

// Affinity says which cookies the object sets, and which visitors may hold. A Set-Cookie header in the user's own
// route is removed by the cookie's name and revision, so that a header which has replaced it stays.
type Affinity struct {
	// Cookie is the cookie's name, path and domain, as in "lane=; Path=/". Revision is the canary's pod template hash.
	Cookie   string `json:"cookie"`
	Revision string `json:"revision"`
	// Weights are those that cookies were set at, with the latest last.
	Weights []int64 `json:"weights"`
}

// Sum is the weight that a Rollout divides in one route, and what the other destinations held beside it. Ours is read
// anew from the object when the others' total changes, and between updates.
type Sum struct {
	Ours   int64 `json:"ours"`
	Others int64 `json:"others"`
}

// Parse decodes the record of the object at namespace/name. With an error, or for another object's record, the result
// is empty and safe to use.
func Parse(text, object string) (Record, error) {
	empty := Record{Version: version, Object: object}
	if text == "" {
		return empty, nil
	}
	if known, ok := recent.Get(text); ok {
		return known.(Record).forObject(object), nil //nolint:forcetypeassert // Nothing else is stored.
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
	if record.Version != version || slices.ContainsFunc(record.Entries, Entry.isCorrupt) {
		return empty, errors.New("is corrupt (it is not in a known format)")
	}
	slices.SortStableFunc(record.Entries, func(a, b Entry) int { return a.Compare(b.Owner) }) // It may have been edited.
	if record.isLarge() {
		record.encodeEntries()
		recent.Add(text, record)
	}
	return record.forObject(object), nil
}

// forObject returns the record if it is this object's, and otherwise an empty one.
func (r Record) forObject(object string) Record {
	if r.Object != object {
		return Record{Version: version, Object: object}
	}
	return r
}

// isCorrupt reports whether the entry names no Rollout, or would revert anything outside the spec, the labels and the
// annotations, which is more than any router writes.
func (e Entry) isCorrupt() bool {
	for _, base := range []merge.Base{e.Fields, e.Routes} {
		for key := range base {
			if key != "metadata" && key != "spec" || base.In(key) == nil {
				return true
			}
		}
		for key := range base.In("metadata") {
			if key != "annotations" && key != "labels" || base.In("metadata", key) == nil {
				return true
			}
		}
	}
	return e.Namespace == "" || e.Name == ""
}

// index returns the position of the owner's entry, or -1. Besides the name, either the UID or the cluster
// must match: a Rollout that was created again has another UID, and a cluster has another name once its
// certificate authority is replaced.
func (r Record) index(owner Owner) int {
	found := -1
	for i := range r.Entries {
		switch entry := &r.Entries[i]; {
		case entry.Key() != owner.Key():
		case entry.UID == owner.UID && owner.UID != "":
			return i
		case entry.Cluster == owner.Cluster || entry.Cluster == "" || owner.Cluster == "":
			found = i
		}
	}
	return found
}

// Entry returns the owner's entry, and whether the record has one.
func (r Record) Entry(owner Owner) (Entry, bool) {
	if i := r.index(owner); i >= 0 {
		return r.Entries[i], true
	}
	return Entry{Owner: Owner{Namespace: owner.Namespace, Name: owner.Name}}, false
}

// Without returns the record without the owner's entry.
func (r Record) Without(owner Owner) Record {
	if i := r.index(owner); i >= 0 {
		r.Entries = slices.Concat(r.Entries[:i], r.Entries[i+1:])
	}
	return r
}

// With returns the record with one more entry.
func (r Record) With(entry Entry) Record {
	entry.encoded = ""
	i, _ := slices.BinarySearchFunc(r.Entries, entry.Owner, Entry.Compare)
	r.Entries = slices.Concat(r.Entries[:i], []Entry{entry}, r.Entries[i:])
	return r
}

// Compare orders owners as a record lists them.
func (o Owner) Compare(other Owner) int {
	return cmp.Or(cmp.Compare(o.String(), other.String()), cmp.Compare(o.Cluster, other.Cluster))
}

// Stamp returns o with the record in its annotation. A record with no entry removes the annotation.
func (r Record) Stamp(o resource.Object) (resource.Object, error) {
	var want merge.Want
	annotation := want.In("metadata", "annotations", Annotation).Drop()
	if len(r.Entries) > 0 {
		annotation.Set(r.encode())
	}
	return merge.Merge(o, nil, &want, nil)
}
