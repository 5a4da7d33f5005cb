package waitq

// This file keeps the queues in step with changes that others make to their state.
//
// The core takes back only the latest booking, and only while nothing has changed. So a queue
// gives its booking back before a change, if it can.

// Change runs a short change to key's balance, and then times its waiters afresh.
func (s *Set) Change(key string, change func() error) (err error) {
	if !s.MayHaveQueue(key) {
		defer s.Wake(key) // A waiter may come during the change.
		return change()
	}
	s.withQueue(key, func(q *queue) {
		if q != nil {
			q.beforeChange()
			defer q.serveChanged()
		}
		err = change()
	})
	return err
}

// RunSetter is Change for one of the core's setters, which take turns.
func (s *Set) RunSetter(key string, setter func() error) error {
	s.setter.Lock()
	defer s.setter.Unlock()
	return s.Change(key, setter)
}

// Sweep runs a setter that visits a whole table, and may take long.
//
// It locks no shard meanwhile, so waiters come, go and are served.
func (s *Set) Sweep(setter func() error) error {
	s.setter.Lock()
	defer s.setter.Unlock()
	eachQueue := func(visit func(*queue)) {
		s.eachShard(func(sh *shard) {
			for _, q := range sh.queues {
				visit(q)
			}
		})
	}
	eachQueue((*queue).beforeChange)
	defer eachQueue((*queue).serveChanged)
	return setter()
}

// Wake serves key's queue, if it has one, after capacity came back.
func (s *Set) Wake(key string) {
	if s.queueCount.Load() != 0 {
		s.wake(key)
	}
}

// WakeAfterRelaxed is Wake after a change that the core made with a relaxed store, which a load of the
// count could pass. Adding 0 cannot: a waiter that opens its queue later sees the change, and one that did
// so earlier is seen here.
func (s *Set) WakeAfterRelaxed(key string) {
	s.queueCount.Add(0)
	s.Wake(key)
}

func (s *Set) wake(key string) {
	if sh := s.shardOf(key); sh.queueCount.Load() != 0 {
		sh.mu.Lock()
		defer sh.mu.Unlock()
		if q := sh.queues[key]; q != nil {
			q.serveChanged()
		}
	}
}

// beforeChange serves those whose slots have come, since a change gives no slots in the past.
func (q *queue) beforeChange() {
	if q.state.IsBucket() {
		q.serveIfOverdue()
		q.unbook()
	}
}

// serveChanged serves q after a change to its state.
func (q *queue) serveChanged() {
	if q.knownToFit = 0; q.booking.n > 0 {
		q.retime(q.now())
	}
	q.serve()
}
