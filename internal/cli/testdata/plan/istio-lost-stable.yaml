# Istio refuses a route whose weights are all 0, so the canary keeps its weight in a route that has lost stable.
# flags: --step 1
# says: http route api has no destination for host web-stable
# says: step 1: pause (no change)
{"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web-stable", "namespace": "shop"}, "spec": {"selector": {"app": "web"}, "ports": [{"name": "http", "port": 80, "targetPort": 8080}]}}
---
{"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web-canary", "namespace": "shop"}, "spec": {"selector": {"app": "web"}, "ports": [{"name": "http", "port": 80, "targetPort": 8080}]}}
---
{"apiVersion": "networking.istio.io/v1", "kind": "VirtualService", "metadata": {"name": "web", "namespace": "shop", "annotations": {"rollouts.argoproj.io/lanekeeper": "{\"version\": 1, \"object\": \"shop/web\", \"rollouts\": [{\"namespace\": \"shop\", \"name\": \"web\", \"uid\": \"\", \"fields\": {\"spec\": {\"http\": {\"api\": {\"route\": {\"web-stable\": {\"weight\": [100]}, \"web-canary\": {\"weight\": [0]}}}, \"main\": {\"route\": {\"web-stable\": {\"weight\": [100]}, \"web-canary\": {\"weight\": [0]}}}}}}, \"claims\": [\"web-canary\", \"web-stable\"]}]}"}}, "spec": {"hosts": ["web"], "http": [{"name": "api", "match": [{"uri": {"prefix": "/api"}}], "route": [{"destination": {"host": "web-canary"}, "weight": 20}, {"destination": {"host": "legacy"}, "weight": 0}]}, {"name": "main", "route": [{"destination": {"host": "web-stable"}, "weight": 80}, {"destination": {"host": "web-canary"}, "weight": 20}]}]}}
---
{"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout", "metadata": {"name": "web", "namespace": "shop"}, "spec": {"replicas": 5, "selector": {"matchLabels": {"app": "web"}}, "template": {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "w", "image": "x"}]}}, "strategy": {"canary": {"stableService": "web-stable", "canaryService": "web-canary", "trafficRouting": {"plugins": {"lanekeeper/router": {"istio": {"virtualService": {"name": "web"}}}}}, "steps": [{"setWeight": 20}, {"pause": {}}]}}}, "status": {"stableRS": "aaa", "currentPodHash": "bbb", "currentStepIndex": 1}}
