package waitq

// This file keeps the queues in step with changes that others make to their source.
//
// The core takes back only the latest booking, and only while nothing has changed. So a first waiter
// gives its booking back before a change, and books again after it.

// Paused is what Pause hands to Resume: the shard that it locked, if somebody waits there.
type Paused struct{ shard *shard }

// Pause comes before a short change to key's balance or quota.
func (s *Set) Pause(key string) Paused {
	sh := s.busyShard(key)
	if sh != nil {
		sh.mu.Lock()
		if q := sh.queues[key]; q != nil {
			q.unbook()
		}
	}
	return Paused{sh}
}

// Resume comes after the change. It also serves a waiter that came after Pause found nobody.
func (s *Set) Resume(key string, paused Paused) {
	if paused.shard != nil {
		paused.shard.serveAndUnlock(key)
	} else {
		s.Wake(key)
	}
}

// Wake serves key's queue, if it has one, after capacity came back.
func (s *Set) Wake(key string) {
	if s.waiting.Load() != 0 {
		s.wake(key)
	}
}

// WakeAfterRelaxed is Wake after a change that the core made with a relaxed store, which a load of the
// count could pass. Adding 0 cannot: a waiter that counts itself later sees the change, and one that did
// so earlier is seen here.
func (s *Set) WakeAfterRelaxed(key string) {
	if s.waiting.Add(0) != 0 {
		s.wake(key)
	}
}

func (s *Set) wake(key string) {
	if sh := s.shardIfBusy(key); sh != nil {
		sh.mu.Lock()
		sh.serveAndUnlock(key)
	}
}

func (sh *shard) serveAndUnlock(key string) {
	defer sh.mu.Unlock()
	if q := sh.queues[key]; q != nil {
		q.serveChanged()
	}
}

// Sweep runs change, which visits a whole table and may take long. Calls to it must take turns.
//
// It holds no lock meanwhile, so waiters come, go and are served. They only book nothing, since the
// change would keep the core from taking a booking back.
func (s *Set) Sweep(change func() error) error {
	eachQueue := func(visit func(*queue)) {
		s.eachShard(func(sh *shard) {
			for _, q := range sh.queues {
				visit(q)
			}
		})
	}
	// A waiter reads the flag with its shard locked. If it read the old value, the visit that follows finds it.
	s.sweeping.Store(true)
	defer func() {
		s.sweeping.Store(false)
		eachQueue((*queue).serveChanged)
	}()
	eachQueue((*queue).unbook)
	return change()
}

// serveChanged serves q after a change to its source.
func (q *queue) serveChanged() {
	if q.knownToFit = 0; q.bucket != nil {
		q.retime()
	}
	q.serve()
}
