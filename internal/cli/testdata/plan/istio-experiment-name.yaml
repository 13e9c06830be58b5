# The destination in another namespace only shares a name with the experiment's Service, and keeps its weight.
# says: web-stable 56, web-canary 14, web-baseline 30
# never says: - spec.http[main].route[web-baseline.other
{"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web-stable", "namespace": "shop"}, "spec": {"selector": {"app": "web"}, "ports": [{"name": "http", "port": 80, "targetPort": 8080}]}}
---
{"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web-canary", "namespace": "shop"}, "spec": {"selector": {"app": "web"}, "ports": [{"name": "http", "port": 80, "targetPort": 8080}]}}
---
{"apiVersion": "networking.istio.io/v1", "kind": "VirtualService", "metadata": {"name": "web", "namespace": "shop"}, "spec": {"hosts": ["web"], "http": [{"name": "main", "route": [{"destination": {"host": "web-stable"}, "weight": 70}, {"destination": {"host": "web-canary"}, "weight": 0}, {"destination": {"host": "web-baseline.other.svc.cluster.local"}, "weight": 30}]}]}}
---
{"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout", "metadata": {"name": "web", "namespace": "shop"}, "spec": {"replicas": 5, "selector": {"matchLabels": {"app": "web"}}, "template": {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "w", "image": "x"}]}}, "strategy": {"canary": {"stableService": "web-stable", "canaryService": "web-canary", "trafficRouting": {"plugins": {"lanekeeper/router": {"istio": {"virtualService": {"name": "web"}}}}}, "steps": [{"experiment": {"templates": [{"name": "baseline", "specRef": "stable", "weight": 10}]}}, {"setWeight": 20}]}}}}
