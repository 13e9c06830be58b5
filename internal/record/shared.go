package record

import (
	"strings"

	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/lru"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// sharedEntries is the size from which a record is worth remembering.
const sharedEntries = 8

// recent maps the texts of shared records to what they open as. Each Rollout on an
// object opens the record that the one before it wrote, which would cost the square of their number.
var recent = lru.New(16)

func (r Record) shared() bool { return len(r.Entries) >= sharedEntries }

// encodeEntries gives each entry its text. It changes the entries in place.
func (r Record) encodeEntries() {
	for i, entry := range r.Entries {
		r.Entries[i].encoded = resource.Text(entry)
	}
}

// encode returns the record's text. Of a shared record, it encodes only the entries that are new, and does
// so in place: With has copied the list that holds them.
func (r Record) encode() string {
	if !r.shared() {
		return resource.Text(r)
	}
	texts, corrupt := make([]string, len(r.Entries)), false
	for i := range r.Entries {
		entry := &r.Entries[i]
		if entry.encoded == "" {
			// What is remembered must be what Parse would give.
			*entry = Entry{encoded: resource.Text(entry)}
			_ = kjson.Unmarshal([]byte(entry.encoded), entry) // It was encoded just now.
			corrupt = corrupt || entry.corrupt()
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
