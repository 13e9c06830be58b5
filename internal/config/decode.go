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

// decoder fills a struct from JSON. It is strict about keys, and reads values by the rules of package lenient. Unlike
// encoding/json it goes on after an error, so that an abort has the rest. Its methods also return each value in the
// type of its field, for Respell.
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
	return d.errs[:min(len(d.errs), maxErrors)]
}

// Respell returns a copy of the block at path in which each value has the type of its field in a struct,
// such as 80 for "80". Nulls, times and unknown keys stay as they are.
func Respell(path string, block resource.Object, to reflect.Type) (resource.Object, []error) {
	var d decoder
	strict := d.object(path, block, reflect.New(to).Elem())
	return strict, d.errs
}

func (d *decoder) fail(cause error, remedy string) {
	d.errs = append(d.errs, &traffic.ObjectError{Ref: traffic.Ref{Kind: traffic.Rollout}, Cause: cause, Remedy: remedy})
}

func (d *decoder) mistyped(path string, value any, expected string) {
	d.fail(fmt.Errorf("%s is %.60s", cmp.Or(path, "it"), resource.Text(value)), "give "+expected)
}

func (d *decoder) value(path string, value any, into reflect.Value) any {
	if value == nil || into.Type() == reflect.TypeFor[*bool]() && lenient.Blank(value) {
		return nil
	}
	switch into.Kind() {
	case reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		return d.value(path, value, into.Elem())
	case reflect.Struct:
		return d.object(path, value, into)
	case reflect.Slice:
		return d.list(path, value, into)
	case reflect.Map:
		return d.stringMap(path, value, into)
	default:
		return d.scalar(path, value, into)
	}
}

func (d *decoder) object(path string, value any, into reflect.Value) resource.Object {
	keys := make([]string, into.NumField())
	for i := range keys {
		keys[i], _, _ = strings.Cut(into.Type().Field(i).Tag.Get("json"), ",")
	}
	object, ok := value.(resource.Object)
	if !ok {
		d.mistyped(path, value, "a mapping with the keys "+strings.Join(keys, ", "))
	}
	strict := maps.Clone(object)
	for _, key := range slices.Sorted(maps.Keys(object)) {
		at := strings.TrimPrefix(path+"."+key, ".")
		if i := slices.Index(keys, key); i >= 0 {
			strict[key] = d.value(at, object[key], into.Field(i))
		} else {
			d.fail(&UnknownKeyError{Path: at}, remedyForUnknown(key, keys, into.Type()))
		}
	}
	return strict
}

// remedyForUnknown returns the hint for an unknown key. It recognises the Rollout's own keys, which land in the block
// when too much is indented, and the keys of the level below, which land here when too little is.
func remedyForUnknown(key string, known []string, in reflect.Type) string {
	isRouting := Keys(reflect.TypeFor[v1alpha1.RolloutTrafficRouting]())[key] != nil
	isOurs := slices.ContainsFunc(Routers(nil), func(d traffic.Definition) bool { return d.Name == key })
	switch {
	case key == "managedRoutes" || key == "maxTrafficWeight":
		return "move it up to trafficRouting"
	case isRouting && !isOurs && key != "plugins":
		return "keep it under trafficRouting, since only Argo's built-in router has it"
	case Keys(reflect.TypeFor[v1alpha1.CanaryStrategy]())[key] != nil:
		return "move it up to strategy.canary"
	}
	if parents := keysThatTake(key, in); len(parents) > 0 {
		return "indent it under " + strings.Join(parents, " or ")
	}
	return fmt.Sprintf("remove it, or use the nearest known key, %q", Nearest(key, known))
}

// keysThatTake returns the keys of a struct whose value is a mapping that may have key.
func keysThatTake(key string, in reflect.Type) []string {
	var parents []string
	for name, child := range Keys(in) {
		if child.Kind() == reflect.Pointer {
			child = child.Elem()
		}
		if child.Kind() == reflect.Struct && Keys(child)[key] != nil {
			parents = append(parents, name)
		}
	}
	slices.Sort(parents)
	return parents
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

// list decodes a list, or a single value as a list of one. It drops blank and repeated items.
func (d *decoder) list(path string, value any, into reflect.Value) []any {
	var elements, strict []any
	for i, item := range lenient.List(value) {
		if item == nil {
			continue
		}
		element := reflect.New(into.Type().Elem()).Elem()
		strict = append(strict, d.value(fmt.Sprintf("%s[%d]", path, i), item, element))
		elements = append(elements, element.Interface())
	}
	for _, element := range lenient.Distinct(elements) {
		into.Set(reflect.Append(into, reflect.ValueOf(element)))
	}
	return lenient.Distinct(strict)
}

// stringMap decodes annotations or labels. It trims spaces from the keys, and keeps the values exactly.
func (d *decoder) stringMap(path string, value any, into reflect.Value) resource.Object {
	object, ok := value.(resource.Object)
	if !ok {
		d.mistyped(path, value, "a mapping of keys to texts")
	}
	texts, strict := map[string]string{}, resource.Object{}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		switch text, ok := lenient.Literal(object[key]); {
		case ok:
			texts[strings.TrimSpace(key)], strict[strings.TrimSpace(key)] = text, text
		case object[key] == nil:
			strict[strings.TrimSpace(key)] = nil
		default:
			d.mistyped(path+"."+key, object[key], "a text, in quotes")
		}
	}
	into.Set(reflect.ValueOf(texts))
	return strict
}

func (d *decoder) scalar(path string, value any, into reflect.Value) any {
	var read any
	var ok bool
	var expected string
	switch {
	case into.Kind() == reflect.String:
		read, ok = lenient.Text(value)
		expected = "one text"
	case lenient.Blank(value):
		return nil
	case into.Kind() == reflect.Bool:
		read, ok = lenient.Bool(value)
		expected = "true or false"
	case into.Type() == reflect.TypeFor[time.Duration]():
		read, ok = parseDuration(value)
		expected = "a time such as 5s or 24h"
	default:
		read, ok = lenient.Int(value, into.Type().Bits())
		expected = "a whole number"
	}
	into.Set(reflect.ValueOf(read).Convert(into.Type()))
	if !ok {
		d.mistyped(path, value, expected)
	}
	if _, isTime := read.(time.Duration); isTime {
		return value // Only Lanekeeper reads a time.
	}
	return read
}

// parseDuration reads a duration such as 5s. A bare number is seconds, as in a pause step.
func parseDuration(value any) (time.Duration, bool) {
	text, _ := lenient.Text(value)
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	duration, err := time.ParseDuration(text)
	return duration, err == nil
}
