package record

import (
	"strings"

	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/lru"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// manyEntries is the number of entries from which a record is worth caching.
const manyEntries = 8

// recent caches large records by their text. Each Rollout on an object parses the record that the one before it wrote,
// so without it the work would grow with the square of their number.
var recent = lru.New(16)

func (r Record) isLarge() bool { return len(r.Entries) >= manyEntries }

// encodeEntries caches each entry's JSON. It changes the entries in place.
func (r Record) encodeEntries() {
	for i, entry := range r.Entries {
		r.Entries[i].encoded = resource.Text(entry)
	}
}

// encode returns the record's JSON. Of a large record it encodes only the new entries, and changes those in place.
// That is safe because With has copied the list that holds them.
func (r Record) encode() string {
	if !r.isLarge() {
		return resource.Text(r)
	}
	texts, corrupt := make([]string, len(r.Entries)), false
	for i := range r.Entries {
		entry := &r.Entries[i]
		if entry.encoded == "" {
			// What is cached must be what Parse would give.
			*entry = Entry{encoded: resource.Text(entry)}
			_ = kjson.Unmarshal([]byte(entry.encoded), entry) // It was encoded just now.
			corrupt = corrupt || entry.isCorrupt()
		}
		texts[i] = entry.encoded
	}
	head := resource.Text(Record{Version: r.Version, Object: r.Object, Entries: []Entry{}})
	texts[0] = strings.TrimSuffix(head, "]}") + texts[0]
	texts[len(texts)-1] += "]}"
	text := strings.Join(texts, ",")
	if !corrupt {
		recent.Add(text, r)
	}
	return text
}
