package alb

import (
	"cmp"
	"context"
	"errors"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

const moveLogin = "move the auth-* annotations from the Services to the Ingress"

// login returns a comparable text for the login that a Service would have as an action's only target group, or "" for
// none. With nil it returns that of the Ingress, which applies to an action with several.
func (p planned) login(service resource.Object) string {
	kind := p.annotation(service, "auth-type")
	if _, https := p.router.listeners(p.Doc); kind == "" || kind == "none" || !https {
		return ""
	}
	provider, _ := merge.ParseEmbedded(p.annotation(service, "auth-idp-"+kind))
	return resource.Text([]any{kind, provider,
		cmp.Or(p.annotation(service, "auth-on-unauthenticated-request"), "authenticate")})
}

// hasOwnLogin reports whether a Service asks for a login that the Ingress's annotations do not give.
func (p planned) hasOwnLogin(ctx context.Context, name string) (bool, error) {
	stored, err := p.service(ctx, name)
	return p.login(stored) != "" && p.login(stored) != p.login(nil), err
}

// findDroppedLogin finds a write that would lose a login: a second target group beside a Service that has its own, or a
// header rule whose only target group is a Service that turns the Ingress's off.
func (p planned) findDroppedLogin(ctx context.Context) error {
	pair, before := services(p.Intent), p.before
	if len(before.groups) <= 1 {
		name := pair.Stable
		if len(before.groups) == 1 {
			name = before.groups[0].service
		}
		own, err := p.hasOwnLogin(ctx, name)
		if own {
			return p.Errorf("weighting action %s would remove the login of Service %s, "+
				"whose auth-* annotations count only for a lone target group", p.action.name, name).WithHint(moveLogin)
		} else if err != nil {
			return err
		}
	}
	if len(p.Routes) == 0 || p.login(nil) == "" {
		return nil
	}
	canary, err := p.service(ctx, pair.Canary)
	errs := []error{err}
	for _, route := range p.Routes {
		if p.login(canary) == "" {
			errs = append(errs, &traffic.RouteError{Route: route.Name, Err: p.
				Errorf("%s would bypass the login, as Service %s has auth-type none", route.Step(), pair.Canary).
				WithHint("remove that annotation from the Service")})
		}
	}
	return errors.Join(errs...)
}

// findIgnoredLogin finds a login on the stable Service that was not applied before this write either.
func (p planned) findIgnoredLogin(ctx context.Context) error {
	name := services(p.Intent).Stable
	own, err := p.hasOwnLogin(ctx, name)
	if own && len(p.before.groups) > 1 {
		return p.Errorf("action %s has several target groups, so the login of Service %s is not applied", p.action.name,
			name).
			WithHint(moveLogin)
	}
	return err
}
