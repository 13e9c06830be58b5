// Package resource reads Kubernetes objects as untyped JSON, so that fields newer than this
// code pass through untouched.
//
// Whole numbers are int64. A getter returns its zero value when the path is missing or holds another type.
package resource

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	kjson "k8s.io/apimachinery/pkg/util/json"
)

// Object is a JSON object. Treat one as immutable once it is shared.
type Object = map[string]any

// Parse decodes a JSON object.
func Parse(data []byte) (Object, error) {
	var o Object
	err := kjson.Unmarshal(data, &o)
	return o, err
}

// Get returns the value at path, or nil.
func Get(v any, path ...string) any {
	for _, key := range path {
		o, _ := v.(Object)
		v = o[key]
	}
	return v
}

// String returns the string at path.
func String(v any, path ...string) string {
	s, _ := Get(v, path...).(string)
	return s
}

// Int returns the whole number at path.
func Int(v any, path ...string) int64 {
	n, _ := Get(v, path...).(int64)
	return n
}

// Map returns the object at path.
func Map(v any, path ...string) Object {
	o, _ := Get(v, path...).(Object)
	return o
}

// List returns the list at path.
func List(v any, path ...string) []any {
	l, _ := Get(v, path...).([]any)
	return l
}

// With returns o with a value at path. It copies only the objects on the way there.
func With(o Object, value any, path ...string) Object {
	if len(path) > 1 {
		value = With(Map(o, path[0]), value, path[1:]...)
	}
	changed := make(Object, len(o)+1)
	maps.Copy(changed, o)
	changed[path[0]] = value
	return changed
}

// Without returns o without the value at path. It copies only the objects on the way there.
func Without(o Object, path ...string) Object {
	if Get(o, path...) == nil {
		return o
	}
	o = maps.Clone(o)
	if len(path) == 1 {
		delete(o, path[0])
	} else {
		o[path[0]] = Without(Map(o, path[0]), path[1:]...)
	}
	return o
}

// Version returns a resourceVersion as a number, for comparing. It is 0 for one that is not a number.
func Version(resourceVersion string) uint64 {
	version, _ := strconv.ParseUint(resourceVersion, 10, 64)
	return version
}

// SameVersion reports whether two copies of a Kubernetes object have the same resourceVersion. It is true of two nils.
func SameVersion(a, b Object) bool {
	return String(a, "metadata", "resourceVersion") == String(b, "metadata", "resourceVersion")
}

// Annotation returns one annotation of a Kubernetes object.
func Annotation(o Object, key string) string {
	return String(o, "metadata", "annotations", key)
}

// OwnedBy reports whether a Kubernetes object has an owner with this UID.
func OwnedBy(o Object, uid string) bool {
	return slices.ContainsFunc(List(o, "metadata", "ownerReferences"), func(owner any) bool {
		return String(owner, "uid") == uid
	})
}

// Spelling returns how o spells key when case does not matter.
func Spelling(o Object, key string) (string, bool) {
	for have := range o {
		if strings.EqualFold(have, key) {
			return have, true
		}
	}
	return key, false
}

// Folded is Get for JSON whose keys ignore case.
func Folded(v any, path ...string) any {
	for _, key := range path {
		o, _ := v.(Object)
		key, _ = Spelling(o, key)
		v = o[key]
	}
	return v
}

// Text encodes a JSON value compactly, leaving <, > and & readable.
func Text(v any) string {
	var b strings.Builder
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(v) // Only cycles, channels and NaN fail, and JSON holds none.
	return strings.TrimSuffix(b.String(), "\n")
}

// Digest returns a short hash of a value's JSON. Records store it, so it must never change.
func Digest(v any) string {
	sum := sha256.Sum256([]byte(Text(v)))
	return hex.EncodeToString(sum[:5])
}

// sameObject reports whether two values are one object in memory.
func sameObject(a, b any) bool {
	first, _ := a.(Object)
	second, _ := b.(Object)
	return first != nil && reflect.ValueOf(first).UnsafePointer() == reflect.ValueOf(second).UnsafePointer()
}

// Equal reports whether two JSON values are deeply equal. It skips objects that they share in memory, which
// after a merge is most of them.
func Equal(a, b any) bool {
	switch a := a.(type) {
	case Object:
		b, ok := b.(Object)
		return ok && (sameObject(a, b) || maps.EqualFunc(a, b, Equal))
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, Equal)
	case string, int64, bool, nil:
		return a == b
	}
	return reflect.DeepEqual(a, b)
}

// StatusManager returns the field manager that last wrote an object's status, or "" if managedFields name none.
func StatusManager(o Object) string {
	var name, latest string
	for _, entry := range List(o, "metadata", "managedFields") {
		if at := String(entry, "time"); String(entry, "subresource") == "status" && at >= latest {
			name, latest = String(entry, "manager"), at
		}
	}
	return name
}
