package record

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

func TestASharedRecordIsWrittenAndOpenedAsAnyOther(t *testing.T) {
	shared := Record{Version: version, Object: "shop/web"}
	for i := range 3 * manyEntries {
		owner := Owner{Namespace: "shop", Name: fmt.Sprint("<app>", i%(2*manyEntries))}
		entry, _ := shared.Entry(owner)
		entry.UID, entry.Routes = fmt.Sprint(i), merge.Base{}
		entry.Fields = merge.Base{"spec": map[string]any{"weight": []any{i}}}
		next := shared.Without(owner).With(entry)
		text := next.encode()
		if want := resource.Text(next); text != want {
			t.Fatalf("after %d writes the text is\n%s\nnot\n%s", i, text, want)
		}

		shared, _ = Parse(text, "shop/web")
		recent.Clear()
		if fresh, err := Parse(text, "shop/web"); err != nil || !reflect.DeepEqual(shared, fresh) {
			t.Fatalf("after %d writes it is remembered as\n%#v\nbut opens as\n%#v (%v)", i, shared, fresh, err)
		}
		if copied, _ := Parse(text, "shop/copy"); len(copied.Entries) > 0 {
			t.Fatal("a copy on another object has entries")
		}
	}
}
