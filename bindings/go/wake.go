package pawl

// This file keeps the queues in step with changes that others make. While nobody waits, that costs
// a load of the count of waiters, and [lane.count] says why no wake-up is lost.

// wake serves key's queue, if there is one, after capacity came back.
func (s *store) wake(key string) { s.resume(key, nil) }

// pause comes before a change to key's balance or quota, and resume after it. It returns the lane
// that it has locked, or nil if nobody waits there.
//
// The core takes back only the latest booking, and only while nothing has changed. So the head gives
// its booking back first, and books again afterwards under the new terms.
func (s *store) pause(key string) *lane {
	if s.waiting.Load() == 0 {
		return nil
	}
	return s.pauseLane(key)
}

func (s *store) pauseLane(key string) *lane {
	l := budget{s, key}.lane()
	if l.waiting.Load() == 0 {
		return nil
	}
	l.mu.Lock()
	if q := l.queues[key]; q != nil {
		q.unbook()
	}
	return l
}

// resume serves whoever waits for key, which may be somebody who came after pause found nobody.
func (s *store) resume(key string, paused *lane) {
	if paused != nil || s.waiting.Load() != 0 {
		s.resumeLane(key, paused)
	}
}

func (s *store) resumeLane(key string, paused *lane) {
	if paused != nil {
		paused.changedAndUnlock(key)
	} else if l := (budget{s, key}).lane(); l.waiting.Load() != 0 {
		l.wake(key)
	}
}

// wake serves key's queue, if it has one, after capacity came back.
func (l *lane) wake(key string) {
	l.mu.Lock()
	l.changedAndUnlock(key)
}

func (l *lane) changedAndUnlock(key string) {
	defer l.mu.Unlock()
	if q := l.queues[key]; q != nil {
		q.changed()
	}
}

// beginSetter waits for a setter's turn, and pauses key. A setter reads the clock after it, to be fresh.
func (s *store) beginSetter(key string) *lane {
	s.setter.Lock()
	return s.pause(key)
}

func (s *store) endSetter(key string, paused *lane) {
	s.resume(key, paused)
	s.setter.Unlock()
}

// beginTableSetter is beginSetter for every key. The change is long, so somebody is likely to come
// during it, and the lanes are locked even if nobody waits yet. If there are no lanes, nobody can
// come: making them takes the setters' lock.
func (s *store) beginTableSetter() []lane {
	s.setter.Lock()
	made := s.lanes.Load()
	if made == nil {
		return nil
	}
	for i := range *made {
		l := &(*made)[i]
		l.mu.Lock()
		for _, q := range l.queues {
			q.unbook()
		}
	}
	return *made
}

func (s *store) endTableSetter(paused []lane) {
	for i := range paused {
		l := &paused[i]
		for _, q := range l.queues {
			q.changed()
		}
		l.mu.Unlock()
	}
	s.setter.Unlock()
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
