package main

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// This file sizes the stacks of a translation. Nothing checks them at run time, so it refuses what it cannot bound.

// largestLentStack is the most bytes that a routine gets from its caller's stack. One that needs more brings its own,
// so a call zeroes little stack for the paths that it does not take.
const largestLentStack = 320

// stack is what a routine needs of its machine.
type stack struct {
	size     int // its frame, and the most that it lends
	isOwn    bool
	regions  int // the most that its machine can have
	callees  []*routine
	measured bool
}

var (
	frameStart = regexp.MustCompile(`(t\d+) := m\.stackPointer\n`)
	frameMove  = regexp.MustCompile(`m\.stackPointer = (v\d+(?: \+ int64\(\d+\))?)\n`)
	memberUse  = regexp.MustCompile(`\bm\.(\w+)`)

	machineMembers = []string{"at", "memoryCopy", "memoryZero", "stackPointer"}
)

// enter records that an export is called on a machine with so many regions, and returns the stack that this must have.
func (t *translation) enter(export string, regions int) (size int, err error) {
	r, err := t.measure(export, nil)
	if err != nil {
		return 0, err
	}
	r.reach(regions)
	return r.lent(), nil
}

func (r *routine) lent() int {
	if r.isOwn {
		return 0
	}
	return r.size
}

func (r *routine) reach(regions int) {
	if r.isOwn {
		regions++
	}
	if regions > r.regions {
		r.regions = regions
		for _, callee := range r.callees {
			callee.reach(regions)
		}
	}
}

func (t *translation) measure(name string, callers []string) (r *routine, err error) {
	i := slices.IndexFunc(t.routines, func(r *routine) bool { return r.name == name })
	if i < 0 {
		return nil, fmt.Errorf("%s is not a function of the library", name)
	} else if slices.Contains(callers, name) {
		return nil, fmt.Errorf("%s is recursive", name)
	} else if r = t.routines[i]; r.measured {
		return r, nil
	}
	frame, err := frameOf(r.text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	r.size = frame
	for _, use := range memberUse.FindAllStringSubmatch(r.text, -1) {
		if !slices.Contains(machineMembers, use[1]) {
			callee, err := t.measure(use[1], append(callers, name))
			if err != nil {
				return nil, err
			}
			r.size, r.callees = max(r.size, frame+callee.lent()), append(r.callees, callee)
		}
	}
	// An export's wrapper starts a machine anyway.
	r.isOwn, r.measured = r.size > largestLentStack && !strings.HasPrefix(name, "pawl_"), true
	return r, nil
}

// frameOf accepts one use of the stack pointer: a constant is taken from it once, and later given back.
func frameOf(text string) (size int, err error) {
	uses := strings.Count(text, "m.stackPointer")
	if uses == 0 {
		return 0, nil
	}
	moves := frameMove.FindAllStringSubmatch(text, -1)
	if start := frameStart.FindStringSubmatch(text); start != nil && uses == 1+len(moves) {
		taken := regexp.MustCompile(`(v\d+) = ` + start[1] + ` - int64\((\d+)\)\n`).FindStringSubmatch(text)
		if taken != nil && movesOnce(text, moves, taken) {
			_, err = fmt.Sscan(taken[2], &size)
			return size, err
		}
	}
	return 0, errors.New("its frame has no fixed size")
}

// movesOnce says whether the stack pointer moves down only just after the subtraction, and otherwise back by as much.
func movesOnce(text string, moves [][]string, taken []string) bool {
	if len(moves) > 0 && moves[0][1] == taken[1] {
		_, after, _ := strings.Cut(text, taken[0])
		if !strings.HasPrefix(strings.TrimSpace(after), moves[0][0]) {
			return false
		}
		moves = moves[1:]
	}
	return !slices.ContainsFunc(moves, func(move []string) bool { return move[1] != taken[1]+" + int64("+taken[2]+")" })
}

// prologue moves a routine with a stack of its own to a new machine, which has the regions of its caller's.
func (r *routine) prologue() string {
	if !r.isOwn {
		return ""
	}
	const inherit = `regions := int(m.regionCount)
		for i := range call.regions[:regions] {
			call.regions[i] = m.region(i)
		}
		`
	return "var call " + machineWith(r.regions) + "\n" + inherit + startMachine(r.size) + "m = &call.machine\n"
}

func machineWith(regions int) string {
	return fmt.Sprintf("struct {\nmachine\nregions [%d]unsafe.Pointer\n}", regions)
}

// startMachine is written out in each function: were a helper to store a region, it would escape to the heap.
func startMachine(stackSize int) string {
	return fmt.Sprintf("%scall.regions[regions] = unsafe.Pointer(&stack)\ncall.start(regions+1, %d)\n",
		declareBytes("stack", stackSize), stackSize)
}

// declareBytes copies from the machine's zeros where they are enough.
func declareBytes(name string, size int) string {
	if 0 < size && size <= 128 {
		return fmt.Sprintf("%s := [%d]byte(zeros[:])\n", name, size)
	}
	return fmt.Sprintf("var %s [%d]byte\n", name, size)
}
