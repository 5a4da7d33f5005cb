package pawl

// wake serves the queue, if there is one, after capacity came back.
func (b budget) wake() {
	if b.mayHaveQueue() {
		b.lane().wake(b.key)
	}
}

// aheadOfQueue runs a change to the balance or the quota, and then serves whoever waits.
//
// The core takes back only the latest booking, and only while nothing has changed. So the head gives
// its booking back first, and books again afterwards under the new terms.
func (b budget) aheadOfQueue(change func() error) error {
	if b.mayHaveQueue() {
		return b.lane().aheadOfQueue(b.key, change)
	}
	err := change()
	b.wake() // Somebody may have come meanwhile.
	return err
}

func (l *lane) aheadOfQueue(key string, change func() error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	q := l.queues[key]
	if q == nil {
		return change()
	}
	q.unbook()
	err := change()
	q.changed()
	return err
}

// aheadOfAllQueues is aheadOfQueue for every key of a table. The change is long, so somebody is
// likely to come during it, and the lanes are locked even if nobody waits yet.
func (s *store) aheadOfAllQueues(change func() error) error {
	for i := range s.lanes {
		l := &s.lanes[i]
		l.mu.Lock()
		for _, q := range l.queues {
			q.unbook()
		}
	}
	defer func() {
		for i := range s.lanes {
			l := &s.lanes[i]
			for _, q := range l.queues {
				q.changed()
			}
			l.mu.Unlock()
		}
	}()
	return change()
}

// changed serves q under whatever terms are now in force. The lane is locked.
func (q *queue) changed() {
	q.welcome = 0
	if q.isBucket() && !q.booking.held {
		q.lastSlot = q.lane.timebase().now() // The new terms give no slots in the past.
	}
	q.retime()
	q.serve()
}
