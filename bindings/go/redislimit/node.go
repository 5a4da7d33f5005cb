package redislimit

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"example.com/pawl/internal/abi"
	"github.com/redis/go-redis/v9"
)

// maxFlights is how many round trips one node may have at once. With more, batches are too small to save anything.
const maxFlights = 3

// The script and its digest, boxed once.
var (
	scriptText any = abi.RemoteScript()
	scriptHash any = redis.NewScript(abi.RemoteScript()).Hash()
)

// request is one run of the script.
type request struct {
	name     string
	argument [abi.RemoteRequestSize]byte
	deadline time.Time
	asking   bool // A cluster node redirected it with ASK.
	whole    bool // The server lacks the script, so its text goes along.
}

func (r *request) command(ctx context.Context) *redis.StringCmd {
	if r.whole {
		return redis.NewStringCmd(ctx, "eval", scriptText, 1, r.name, r.argument[:])
	}
	return redis.NewStringCmd(ctx, "evalsha", scriptHash, 1, r.name, r.argument[:])
}

// rider is a request that shares a round trip.
type rider struct {
	request
	left  atomic.Bool // Its caller has gone, so it need not be sent.
	done  chan *redis.StringCmd
	timer *time.Timer
}

var riders = sync.Pool{New: func() any {
	return &rider{done: make(chan *redis.StringCmd, 1), timer: time.NewTimer(time.Hour)}
}}

// node is one server. Each has its own queue, so a stalled one holds up no other.
type node struct {
	addr  string
	redis *redis.Client

	mu      sync.Mutex
	flights int
	queue   []*rider // Never left waiting with no flight to take it.
}

// send runs r at most once, and returns the script's reply by r's deadline.
func (n *node) send(ctx context.Context, r request) (string, error) {
	n.mu.Lock()
	if n.flights == 0 && !r.asking {
		n.flights++
		n.mu.Unlock()
		return n.sendAlone(ctx, r)
	}
	me := riders.Get().(*rider)
	me.request = r
	n.queue = append(n.queue, me)
	if n.flights < maxFlights && len(n.queue) == 1 { // Behind another rider, a flight is already on its way.
		n.flights++
		go n.drain()
	}
	n.mu.Unlock()

	me.timer.Reset(time.Until(r.deadline))
	var err error
	select {
	case command := <-me.done:
		me.timer.Stop()
		reply, err := command.Result()
		riders.Put(me)
		return reply, err
	case <-me.timer.C:
		err = context.DeadlineExceeded
	case <-ctx.Done():
		me.timer.Stop()
		err = ctx.Err()
	}
	me.left.Store(true) // A flight may still hold it, so it is not reused.
	return "", err
}

// sendAlone makes the round trip on the caller's goroutine, and hands its flight on to those who came meanwhile.
func (n *node) sendAlone(ctx context.Context, r request) (string, error) {
	defer func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		if len(n.queue) == 0 {
			n.flights--
		} else {
			go n.drain()
		}
	}()
	ctx, cancel := context.WithDeadline(ctx, r.deadline)
	defer cancel()
	command := r.command(ctx)
	if err := n.redis.Process(ctx, command); err != nil {
		return "", err
	}
	return command.Result()
}

// drain sends batches until the queue is empty.
func (n *node) drain() {
	var batch []*rider
	for {
		runtime.Gosched() // Callers that were just answered can then catch this batch.
		n.mu.Lock()
		batch, n.queue = n.queue, batch[:0]
		if len(batch) == 0 {
			n.flights--
			n.mu.Unlock()
			return
		}
		n.mu.Unlock()
		n.sendBatch(batch)
		clear(batch)
	}
}

// sendBatch belongs to no caller's context: it lasts until the last deadline, and each rider keeps its own.
func (n *node) sendBatch(batch []*rider) {
	var last time.Time
	for _, r := range batch {
		if r.deadline.After(last) {
			last = r.deadline
		}
	}
	ctx, cancel := context.WithDeadline(context.Background(), last)
	defer cancel()

	pipe := n.redis.Pipeline()
	commands := make([]*redis.StringCmd, len(batch))
	for i, r := range batch {
		if r.left.Load() {
			continue
		}
		if r.asking {
			pipe.Do(ctx, "asking")
		}
		commands[i] = r.command(ctx)
		_ = pipe.Process(ctx, commands[i]) // This only queues.
	}
	_, err := pipe.Exec(ctx)
	for i, command := range commands {
		if command == nil {
			continue
		}
		if command.Err() == nil && command.Val() == "" { // The connection was refused before it carried anything.
			command.SetErr(err)
		}
		batch[i].done <- command
	}
}
