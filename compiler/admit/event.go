package admit

import (
	"context"
	"maps"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/runtime/eval"
)

// eventsGroup serves the core group's Events too, under other field names.
const eventsGroup = "events.k8s.io"

var eventFields = [][2]string{
	{"involvedObject", "regarding"}, {"message", "note"}, {"reportingComponent", "reportingController"}, {"source", "deprecatedSource"},
	{"firstTimestamp", "deprecatedFirstTimestamp"}, {"lastTimestamp", "deprecatedLastTimestamp"}, {"count", "deprecatedCount"},
}

// withOtherEventGroup adds the violations of the policies on the Event of the other group, to which the server converts it.
func withOtherEventGroup(ctx context.Context, evaluator *eval.Evaluator, request eval.Request, found []eval.Violation) []eval.Violation {
	if request.Kind.Kind != "Event" || request.Kind.Group != "" && request.Kind.Group != eventsGroup {
		return found
	}
	group, from := eventsGroup, 0
	if request.Kind.Group == eventsGroup {
		group, from = "", 1
	}
	convert := func(event map[string]any) map[string]any {
		if event = maps.Clone(event); event == nil {
			return nil
		}
		event["apiVersion"] = strings.TrimPrefix(group+"/v1", "/")
		for _, names := range eventFields {
			if value, isSet := event[names[from]]; isSet {
				delete(event, names[from])
				event[names[1-from]] = value
			}
		}
		return event
	}
	// A policy that takes both groups sees the Event only as it was sent.
	seen := map[string]bool{}
	request.Trace = func(event eval.Event) { seen[event.Name] = true }
	evaluator.Validate(ctx, &request)
	request.Kind.Group, request.Resource.Group, request.Trace = group, group, nil
	request.Object, request.OldObject = convert(request.Object), convert(request.OldObject)
	return append(found, slices.DeleteFunc(evaluator.Validate(ctx, &request), func(v eval.Violation) bool { return seen[v.Policy] })...)
}
