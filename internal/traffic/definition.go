package traffic

import "reflect"

// Definition is all that the rest of Lanekeeper knows of a router. Decoding, the JSON Schema, cleanup and doctor all
// read the list in config.Routers.
type Definition struct {
	// Name is the router's key in the plugin's block, and Help describes it in the JSON Schema.
	Name, Help string
	// BuiltIn is true when Argo has a router of this name, whose block Config accepts.
	BuiltIn bool
	// Exclusive says why Argo's router cannot run beside this one even on other objects, if that is so.
	Exclusive string
	// Replaces is the name of another plugin. A block of that name has Config's keys at its top.
	Replaces string
	// Stickiness tells users what to use in place of sessionAffinity, if none of the router's kinds supports it.
	Stickiness string
	// Writes are the kinds that may carry a record. Lists are those that the
	// router lists, of which a cluster may have only some.
	Writes, Lists []*Kind
	// Checks are those of the router, if it is a Checker.
	Checks []Check
	Constructor
}

// Constructor makes routers from decoded configs.
type Constructor struct {
	// Config is a struct whose fields have json and help tags.
	Config reflect.Type
	// New makes a router from a value of that type. With an error it still returns a router for the valid parts of the
	// config, so that an abort can go on.
	New func(config reflect.Value) (Router, error)
}

// Construct wraps a router's own constructor, which may close over what the router depends on.
func Construct[C any](build func(C) (Router, error)) Constructor {
	return Constructor{Config: reflect.TypeFor[C](), New: func(config reflect.Value) (Router, error) {
		typed, _ := reflect.TypeAssert[C](config)
		return build(typed)
	}}
}
