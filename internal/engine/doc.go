// Package engine answers the controller's calls, and keeps watch over each
// Rollout between them.
//
// A call takes the Rollout's lock, builds an intent, has package apply write it,
// and publishes one immutable store.Applied. Where no call will come, reconcile
// does the same for the stored Rollout. The reconcilers in the packages
// below read that result and the latest copy of the Rollout. Each owns its own
// state and its own queue, and has only the background rate limit.
//
// Whatever writes routed objects holds the Rollout's lock. More urgent work does
// not wait for it but takes it over: an abort from a call, and a call from a cleanup.
//
// A Rollout is known from its first call, or from a record that names it, until
// cleanup finds it deleted or no longer this plugin's. All state may be lost at
// any time. What must survive a restart is in the records.
package engine
