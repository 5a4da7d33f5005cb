package main

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// A flow is where control goes after an instruction.
type flow int

const (
	flowNext   flow = iota
	flowBranch      // to the target or onwards
	flowJump
	flowCall
	flowReturn
	flowTrap
)

// An effect is all that the stack proof needs to know about an instruction.
type effect struct {
	flow   flow
	target uint64
	grow   int // bytes added to the stack; for a call, until it returns
}

var (
	errIndirect     = errors.New("indirect call or jump")
	errDynamicFrame = errors.New("dynamic or realigned frame")
	errBelowStack   = errors.New("use of memory below the stack pointer")
	errSystemCall   = errors.New("system call")
	errRecursion    = errors.New("recursion")
)

type instruction struct {
	effect
	refusal error // why it must not be reachable
	next    uint64
	where   string
}

// A program is disassembled machine code, by address.
type program struct {
	code    map[uint64]*instruction
	bounds  map[uint64]int
	walking map[uint64]bool
}

var (
	symbolLine      = regexp.MustCompile(`^[0-9a-f]+ <(.*)>:$`)
	instructionLine = regexp.MustCompile(`^ *([0-9a-f]+):\t(\S+)\s*(.*)$`)
	annotation      = regexp.MustCompile(`\s*(<|//|# ).*$`)
)

// newProgram reads a listing from GNU objdump.
func newProgram(listing string, decode func(mnemonic, operands string) (effect, error)) *program {
	p := &program{map[uint64]*instruction{}, map[uint64]int{}, map[uint64]bool{}}
	const nowhere = ^uint64(0)
	symbol, previous := "", &instruction{}
	for line := range strings.SplitSeq(listing, "\n") {
		m := instructionLine.FindStringSubmatch(line)
		if m == nil {
			previous = &instruction{} // control never falls into another function, or across a gap
			if m := symbolLine.FindStringSubmatch(line); m != nil {
				symbol = m[1]
			}
			continue
		}
		address, _ := strconv.ParseUint(m[1], 16, 64) // the pattern admits only hexadecimal
		in := &instruction{next: nowhere, where: fmt.Sprintf("`%s %s` at %#x in %s", m[2], m[3], address, symbol)}
		in.effect, in.refusal = decode(m[2], annotation.ReplaceAllString(m[3], ""))
		p.code[address], previous.next, previous = in, address, in
	}
	return p
}

// stackBound returns the most stack that a call to entry can use. It follows every path, and demands
// that each instruction is always reached at one depth, so no loop can grow the stack.
func (p *program) stackBound(entry uint64) (int, error) {
	if bound, known := p.bounds[entry]; known {
		return bound, nil
	}
	if p.walking[entry] {
		return 0, errRecursion
	}
	p.walking[entry] = true
	defer delete(p.walking, entry)

	bound, depths := 0, map[uint64]int{}
	var walk func(address uint64, depth int) error
	walk = func(address uint64, depth int) error {
		in := p.code[address]
		if in == nil {
			return errors.New("control leaves the disassembled code")
		}
		refuse := func(err error) error { return fmt.Errorf("%w: %s", err, in.where) }
		if earlier, seen := depths[address]; seen {
			if earlier != depth {
				return refuse(errDynamicFrame)
			}
			return nil
		}
		depths[address] = depth
		after := depth + in.grow
		bound = max(bound, after)
		switch {
		case in.refusal != nil:
			return refuse(in.refusal)
		case after < 0, in.flow == flowReturn && after != 0:
			return refuse(errors.New("unbalanced stack"))
		case in.flow == flowReturn, in.flow == flowTrap:
			return nil
		case in.flow == flowJump:
			return walk(in.target, after)
		case in.flow == flowBranch:
			if err := walk(in.target, after); err != nil {
				return err
			}
		case in.flow == flowCall:
			callee, err := p.stackBound(in.target)
			if err != nil {
				return refuse(err)
			}
			bound, after = max(bound, after+callee), depth
		}
		return walk(in.next, after)
	}
	if err := walk(entry, 0); err != nil {
		return 0, err
	}
	p.bounds[entry] = bound
	return bound, nil
}

// transfer is the effect of an instruction whose last operand must be a fixed address.
func transfer(kind flow, operands string, grow int) (effect, error) {
	target, err := strconv.ParseUint(operands[strings.LastIndex(operands, " ")+1:], 16, 64)
	if err != nil {
		return effect{}, errIndirect
	}
	return effect{kind, target, grow}, nil
}

// immediate reads a number that a pattern has matched. objdump prints some negative ones as unsigned.
func immediate(text string) int {
	digits, negative := strings.CutPrefix(text, "-")
	n, err := strconv.ParseUint(digits, 0, 64)
	if err != nil {
		panic(err)
	}
	if negative {
		return -int(n)
	}
	return int(n)
}
