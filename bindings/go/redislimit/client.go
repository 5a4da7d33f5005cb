// Package redislimit keeps one limit across many machines, with the counts in Redis or Valkey.
//
// It serves token buckets and fixed windows by key, on a single server, Sentinel or Cluster. A grant takes one round
// trip, which concurrent calls share, and a key that is known to be exhausted is refused with none. Time is the
// server's. While the server is out, each process enforces a share of the quota by itself: see [WithFleetSize].
//
// A [Limiter] plugs into HTTP middleware through httplimit.FromRemote.
package redislimit

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"example.com/pawl"
	"example.com/pawl/remote"
	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

var (
	// ErrUnavailable is wrapped, with the cause, by the errors of a limiter that fails closed.
	ErrUnavailable = errors.New("redislimit: the server is unavailable")
	// ErrNoAddress means that [Dial] was given no address, or an empty one.
	ErrNoAddress = errors.New("redislimit: the options need Addrs, with no empty address")
	// ErrClosed means that the [Client] was closed.
	ErrClosed = errors.New("redislimit: the client is closed")
)

// ErrPrefix means that a prefix is too long, or holds a bar or a brace.
const ErrPrefix pawl.Error = remote.ErrPrefix

// Client holds the connections that its limiters share. It is safe for concurrent use.
type Client struct {
	life    context.Context // Ends at Close, or at once if the options are unusable, with that as its cause.
	end     context.CancelCauseFunc
	options redis.UniversalOptions

	only *node // Nil for a cluster.

	// A cluster client resends commands whose replies were lost, so it is only asked who owns a key.
	cluster *redis.ClusterClient
	mapped  atomic.Bool // Whether it has ever answered.
	nodes   sync.Map    // From address to *node.
	adding  sync.Mutex  // Keeps a node from being added after Close.
}

// Dial returns a client for a single server, for Sentinel if options has a MasterName, or for a cluster if it has
// several Addrs or IsClusterMode. It connects on first use. If there is no address, [Client.NewLimiter] says so.
//
// Whatever options says, commands go to primaries, obey deadlines and are never resent. ConnMaxIdleTime is 30 s
// unless it is set: keep it below the time after which the server, or a proxy, closes an idle connection.
func Dial(options *redis.UniversalOptions) *Client {
	c := new(Client)
	c.life, c.end = context.WithCancelCause(context.Background())
	if options == nil || len(options.Addrs) == 0 || slices.Contains(options.Addrs, "") {
		c.end(ErrNoAddress) // go-redis would pick localhost.
		return c
	}
	c.options = *options
	o := &c.options
	o.Addrs = slices.Clone(o.Addrs)
	o.MaxRetries, o.DialerRetries = -1, 1
	o.ReadOnly, o.RouteByLatency, o.RouteRandomly = false, false, false
	o.ContextTimeoutEnabled = true
	o.ReadTimeout, o.WriteTimeout = max(o.ReadTimeout, 0), max(o.WriteTimeout, 0) // -2 would turn deadlines off.
	// Under TLS, go-redis learns that a connection was closed only by using it. With no resending, that is an outage.
	o.ConnMaxIdleTime = cmp.Or(o.ConnMaxIdleTime, 30*time.Second)
	o.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	switch {
	case o.MasterName != "":
		c.only = &node{addr: o.MasterName, redis: redis.NewFailoverClient(o.Failover())}
	case len(o.Addrs) > 1 || o.IsClusterMode:
		c.cluster = redis.NewClusterClient(o.Cluster())
	default:
		c.only = c.nodeAt(o.Addrs[0])
	}
	return c
}

// Close closes the connections. Calls on the client's limiters then fail with [ErrClosed].
func (c *Client) Close() error {
	c.adding.Lock()
	defer c.adding.Unlock()
	if c.life.Err() != nil {
		return nil
	}
	c.end(ErrClosed)
	var errs []error
	if c.cluster != nil {
		errs = append(errs, c.cluster.Close())
	} else if c.options.MasterName != "" {
		errs = append(errs, c.only.redis.Close())
	}
	for _, n := range c.nodes.Range {
		errs = append(errs, n.(*node).redis.Close())
	}
	return errors.Join(errs...)
}

// owner returns the node that is thought to hold name. Only a cluster's first answer needs the network.
func (c *Client) owner(ctx context.Context, name string) (*node, error) {
	if c.only != nil {
		return c.only, nil
	}
	primary, err := c.cluster.MasterForKey(ctx, name)
	if err != nil {
		return nil, err
	}
	if !c.mapped.Load() {
		c.mapped.Store(true)
	}
	return c.nodeAt(primary.Options().Addr), nil
}

// remap has a cluster's map of slots read again, in the background.
func (c *Client) remap() {
	if c.cluster != nil {
		c.cluster.ReloadState(c.life)
	}
}

func (c *Client) nodeAt(addr string) *node {
	if n, ok := c.nodes.Load(addr); ok {
		return n.(*node)
	}
	c.adding.Lock()
	defer c.adding.Unlock()
	if n, ok := c.nodes.Load(addr); ok {
		return n.(*node)
	}
	options := c.options.Simple()
	options.Addr = addr
	n := &node{addr: addr, redis: redis.NewClient(options)}
	if c.life.Err() != nil {
		_ = n.redis.Close() // It has no connection yet, and this makes its commands fail.
	}
	c.nodes.Store(addr, n)
	return n
}
