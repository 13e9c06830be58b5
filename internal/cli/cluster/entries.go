package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/recovery"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Entry is one Rollout's entry in the record annotation of an object.
type Entry struct {
	Object traffic.Ref
	Owner  record.Owner
}

// Scan is what the records in a cluster hold.
type Scan struct {
	Entries []Entry
	// Unreadable has an error for each record that does not parse.
	Unreadable []error
	// Err names the kinds that could not be listed.
	Err error
	// Forbidden names the forbidden kinds that Argo's stock role leaves out. They are not in Err, because many clusters
	// have those CRDs and have never let Lanekeeper or its users touch them.
	Forbidden error
}

// ScanRecords reads the records in all namespaces, since a Rollout may route an object outside
// its own. A kind that the user may not list everywhere is read in the fallback namespaces, if any.
func ScanRecords(ctx context.Context, client *kube.Client, fallback ...string) Scan {
	var scan Scan
	var mu sync.Mutex
	visit := func(ref traffic.Ref, text string) {
		parsed, err := record.Parse(text, ref.Path())
		mu.Lock()
		defer mu.Unlock()
		if err != nil {
			scan.Unreadable = append(scan.Unreadable, ref.Errorf("annotation %s %w", record.Annotation, err).
				WithHint("check the object's weights by hand, and remove the annotation"))
		}
		for _, entry := range parsed.Entries {
			scan.Entries = append(scan.Entries, Entry{Object: ref, Owner: entry.Owner})
		}
	}
	namespaces := slices.Compact(slices.Sorted(slices.Values(fallback)))
	kinds := config.Loader{}.Kinds()
	errs := recovery.Each(kinds, func(kind *traffic.Kind) error {
		list := func(namespace string) error { return client.EachRecord(ctx, kind, namespace, visit) }
		err := list("")
		if !errors.Is(err, traffic.ErrForbidden) || len(namespaces) == 0 {
			return err
		}
		return errors.Join(recovery.Each(namespaces, list)...)
	})
	for i, err := range errs {
		if kinds[i].NeedsRole && errors.Is(err, traffic.ErrForbidden) {
			scan.Forbidden = traffic.Join(scan.Forbidden, err)
		} else {
			scan.Err = traffic.Join(scan.Err, err)
		}
	}
	slices.SortFunc(scan.Entries, func(a, b Entry) int {
		return cmp.Or(a.Owner.Compare(b.Owner), cmp.Compare(a.Object.String(), b.Object.String()))
	})
	return scan
}
