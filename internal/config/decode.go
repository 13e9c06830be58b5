package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config/lenient"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// maxErrors keeps an error readable in an event.
const maxErrors = 5

// UnknownKeyError is the cause of an error about a key that the block does not have.
type UnknownKeyError struct {
	// Path is the key with its parents, such as alb.ingres.
	Path string
}

func (e *UnknownKeyError) Error() string { return fmt.Sprintf("unknown key %.80q", e.Path) }

// decoder fills a struct from JSON. It is strict about keys, and reads values by the rules of package lenient.
// Unlike encoding/json it goes on after an error, so that an abort has the rest.
type decoder struct{ errs []error }

func decode(raw json.RawMessage, into reflect.Value) []error {
	var value any
	reader := json.NewDecoder(bytes.NewReader(raw))
	reader.UseNumber()
	err := reader.Decode(&value)
	if err != nil && len(raw) > 0 {
		return []error{traffic.Invalid(fmt.Sprintf("it is not JSON (%v)", err), "correct it")}
	}
	var d decoder
	d.value("", value, into)
	return d.errs
}

func (d *decoder) fail(cause error, remedy string) {
	if len(d.errs) < maxErrors {
		d.errs = append(d.errs, &traffic.ObjectError{Ref: traffic.Ref{Kind: traffic.Rollout}, Cause: cause, Remedy: remedy})
	}
}

func (d *decoder) mistyped(path string, value any, expected string) {
	d.fail(fmt.Errorf("%s is %.60s", cmp.Or(path, "it"), resource.Text(value)), "give "+expected)
}

func (d *decoder) value(path string, value any, into reflect.Value) {
	if value == nil || into.Type() == reflect.TypeFor[*bool]() && lenient.Blank(value) {
		return
	}
	switch into.Kind() {
	case reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		d.value(path, value, into.Elem())
	case reflect.Struct:
		d.object(path, value, into)
	case reflect.Slice:
		d.list(path, value, into)
	case reflect.Map:
		d.texts(path, value, into)
	default:
		d.scalar(path, value, into)
	}
}

func (d *decoder) object(path string, value any, into reflect.Value) {
	keys := make([]string, into.NumField())
	for i := range keys {
		keys[i] = into.Type().Field(i).Tag.Get("json")
	}
	object, ok := value.(resource.Object)
	if !ok {
		d.mistyped(path, value, "a mapping with the keys "+strings.Join(keys, ", "))
	}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		at := strings.TrimPrefix(path+"."+key, ".")
		if i := slices.Index(keys, key); i >= 0 {
			d.value(at, object[key], into.Field(i))
		} else {
			d.fail(&UnknownKeyError{Path: at}, remedyForUnknown(key, keys))
		}
	}
}

// remedyForUnknown knows the Rollout's own keys, which land in the block when too much is indented.
func remedyForUnknown(key string, known []string) string {
	switch {
	case key == "managedRoutes" || key == "maxTrafficWeight":
		return "move it up to trafficRouting"
	case Keys(reflect.TypeFor[v1alpha1.CanaryStrategy]())[key] != nil:
		return "move it up to strategy.canary"
	}
	return fmt.Sprintf("remove it, or use the nearest known key, %q", Nearest(key, known))
}

// Keys gives the type of each field of a struct by its name in JSON, also for the fields of an inlined struct.
func Keys(of reflect.Type) map[string]reflect.Type {
	keys := map[string]reflect.Type{}
	for _, field := range reflect.VisibleFields(of) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			keys[name] = field.Type
		}
	}
	return keys
}

// Nearest returns the known name that is most like key.
func Nearest(key string, known []string) string {
	key = strings.ToLower(key[:min(len(key), 80)])
	distance := func(other string) int { return levenshtein.ComputeDistance(key, strings.ToLower(other)) }
	return slices.MinFunc(known, func(a, b string) int { return cmp.Compare(distance(a), distance(b)) })
}

// list drops blank and repeated items.
func (d *decoder) list(path string, value any, into reflect.Value) {
	var elements []any
	for i, item := range lenient.List(value) {
		if item == nil {
			continue
		}
		element := reflect.New(into.Type().Elem()).Elem()
		d.value(fmt.Sprintf("%s[%d]", path, i), item, element)
		elements = append(elements, element.Interface())
	}
	for _, element := range lenient.Distinct(elements) {
		into.Set(reflect.Append(into, reflect.ValueOf(element)))
	}
}

// texts decodes annotations, whose values are kept to the letter.
func (d *decoder) texts(path string, value any, into reflect.Value) {
	object, ok := value.(resource.Object)
	if !ok {
		d.mistyped(path, value, "a mapping of keys to texts")
	}
	texts := make(map[string]string, len(object))
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if text, ok := lenient.Literal(object[key]); ok {
			texts[strings.TrimSpace(key)] = text
		} else if object[key] != nil {
			d.mistyped(path+"."+key, object[key], "a text, in quotes")
		}
	}
	into.Set(reflect.ValueOf(texts))
}

func (d *decoder) scalar(path string, value any, into reflect.Value) {
	if lenient.Blank(value) {
		return
	}
	switch into.Interface().(type) {
	case string:
		text, ok := lenient.Text(value)
		into.SetString(text)
		if !ok {
			d.mistyped(path, value, "one text")
		}
	case bool:
		on, ok := lenient.Bool(value)
		into.SetBool(on)
		if !ok {
			d.mistyped(path, value, "true or false")
		}
	case time.Duration:
		duration, ok := parseDuration(value)
		into.SetInt(int64(duration))
		if !ok {
			d.mistyped(path, value, "a time such as 5s or 24h")
		}
	case int64:
		n, ok := lenient.Int(value, 64)
		into.SetInt(n)
		if !ok {
			d.mistyped(path, value, "a whole number")
		}
	}
}

// parseDuration reads a bare number as seconds, as a pause step does.
func parseDuration(value any) (time.Duration, bool) {
	text, _ := lenient.Text(value)
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	duration, err := time.ParseDuration(text)
	return duration, err == nil
}
