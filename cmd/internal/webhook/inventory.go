package webhook

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	selectors "k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
)

const (
	pageSize      = 250
	retryDelay    = time.Second
	maxRetryDelay = 8 * time.Second
	// watchSeconds makes a connection that has died in silence show.
	watchSeconds = 300
)

// inventory keeps an eval.Inventory up to date. An informer would hold a whole list
// at once, where this cuts each page down to the fields that rules read.
type inventory struct {
	*eval.Inventory
	feeds []*feed
}

// feed is one watch.
type feed struct {
	ir.Watch
	server *apiServer
	into   *eval.Inventory
	synced atomic.Bool
	// current is false from a failure until the watch is open again.
	current atomic.Bool
	// client is for the version that was listed, and resumeAt is empty while a new list is needed.
	client   dynamic.ResourceInterface
	resumeAt string
}

func newInventory(sources []ir.Source, server *apiServer) (*inventory, error) {
	objects, err := eval.NewInventory(sources)
	all := &inventory{Inventory: objects}
	for _, w := range ir.Watches(sources) {
		all.feeds = append(all.feeds, &feed{Watch: w, server: server, into: objects})
	}
	return all, err
}

// readiness names a kind that has not been listed yet. One that the cluster does not serve holds up nothing.
func (v *inventory) readiness() error {
	for _, f := range v.feeds {
		if !f.synced.Load() {
			return fmt.Errorf("the objects of kind %s have not been listed yet", f.Kind)
		}
	}
	return nil
}

func (v *inventory) watch(ctx context.Context, log *slog.Logger) {
	var feeds sync.WaitGroup
	for _, f := range v.feeds {
		feeds.Go(func() { f.run(ctx, log.With("kind", f.Kind.String(), "namespace", f.Namespace)) })
	}
	feeds.Wait()
}

func (f *feed) run(ctx context.Context, log *slog.Logger) {
	delay, reported := retryDelay, ""
	for {
		err := f.follow(ctx)
		switch {
		case ctx.Err() != nil:
			return
		case err == nil:
			delay, reported = retryDelay, ""
		case apierrors.IsNotFound(err):
			f.into.SetUnserved(f.Kind, true)
			f.into.Replace(f.Watch, nil)
			f.resumeAt, err = "", errors.New("the cluster does not serve the kind")
			f.synced.Store(true)
			f.current.Store(true)
		default:
			// Only a server that could not be reached may still know the version.
			if _, answered := errors.AsType[*apierrors.StatusError](err); answered {
				f.resumeAt = ""
			}
			f.current.Store(false)
		}
		if err != nil && err.Error() != reported {
			reported = err.Error()
			log.Warn("cannot watch the inventory", "error", reported)
		}
		select {
		case <-ctx.Done():
		case <-time.After(wait.Jitter(delay/2, 1)):
			delay = min(2*delay, maxRetryDelay)
		}
	}
}

// follow applies changes until the server ends the watch.
func (f *feed) follow(ctx context.Context) error {
	if f.resumeAt == "" {
		if err := f.list(ctx); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, watchSeconds*time.Second+maxRequestTime)
	defer cancel()
	options := f.options()
	options.ResourceVersion, options.AllowWatchBookmarks, options.TimeoutSeconds = f.resumeAt, true, new(int64(watchSeconds))
	watcher, err := f.client.Watch(ctx, options)
	if err != nil {
		return err
	}
	defer watcher.Stop()
	f.current.Store(true)
	for event := range watcher.ResultChan() {
		object, isObject := event.Object.(*unstructured.Unstructured)
		switch {
		case event.Type == watch.Error || !isObject:
			return apierrors.FromObject(event.Object)
		case event.Type == watch.Deleted:
			f.into.Delete(f.into.Prepare(f.Kind, object.Object))
		case event.Type != watch.Bookmark:
			f.into.Put(f.into.Prepare(f.Kind, object.Object))
		}
		f.resumeAt = object.GetResourceVersion()
	}
	return nil
}

func (f *feed) list(ctx context.Context) error {
	resource, err := f.server.resourceOf(ctx, f.Kind)
	if err != nil {
		return err
	}
	f.client = f.server.Resource(resource).Namespace(f.Namespace)
	options := f.options()
	options.Limit = pageSize
	var objects []eval.Stored
	for {
		limited, cancel := context.WithTimeout(ctx, time.Minute)
		page, err := f.client.List(limited, options)
		if cancel(); err != nil {
			return err
		}
		for _, item := range page.Items {
			objects = append(objects, f.into.Prepare(f.Kind, item.Object))
		}
		if options.Continue = page.GetContinue(); options.Continue == "" {
			f.into.Replace(f.Watch, objects)
			f.into.SetUnserved(f.Kind, false)
			f.resumeAt = page.GetResourceVersion()
			f.synced.Store(true)
			return nil
		}
	}
}

// options selects by name where the runtime's rights do.
func (f *feed) options() metav1.ListOptions {
	if f.Name == "" {
		return metav1.ListOptions{}
	}
	return metav1.ListOptions{FieldSelector: selectors.OneTermEqualSelector("metadata.name", f.Name).String()}
}
