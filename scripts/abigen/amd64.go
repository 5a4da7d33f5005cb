package main

import (
	"errors"
	"regexp"
	"strings"
)

var (
	amd64Prefix  = regexp.MustCompile(`^(lock|rep\w*|notrack|bnd|addr32|data16|[cd]s|rex\S*)$`)
	amd64Adjust  = regexp.MustCompile(`^\$(0x[0-9a-f]+),%rsp$`)
	amd64Offset  = regexp.MustCompile(`^(-?0x[0-9a-f]+)\(%rsp\),%rsp$`)
	amd64Memory  = regexp.MustCompile(`\([^)]*\)`)
	amd64SP      = regexp.MustCompile(`%[re]?spl?\b`)
	amd64RedZone = regexp.MustCompile(`-0x[0-9a-f]+\(%rsp\)`)
	// These move the stack or control in ways that the proof does not follow.
	amd64Unknown = regexp.MustCompile(`^(\(bad\)|\.byte|enter|leave|push|pop[fw]|call|l?ret|iret|lcall|ljmp|loop|xbegin)`)
)

func decodeAMD64(mnemonic, operands string) (effect, error) {
	for amd64Prefix.MatchString(mnemonic) {
		mnemonic, operands, _ = strings.Cut(operands, " ")
		operands = strings.TrimSpace(operands)
	}
	adjust := amd64Adjust.FindStringSubmatch(operands)
	copiesSP := (mnemonic == "mov" || mnemonic == "add" || mnemonic == "cmp") && !amd64SP.MatchString(strings.TrimPrefix(operands, "%rsp,"))
	switch {
	case adjust != nil && mnemonic == "sub":
		return effect{grow: immediate(adjust[1])}, nil
	case adjust != nil && mnemonic == "add":
		return effect{grow: -immediate(adjust[1])}, nil
	case mnemonic == "lea" && amd64Offset.MatchString(operands): // an add that leaves the flags alone
		return effect{grow: -immediate(amd64Offset.FindStringSubmatch(operands)[1])}, nil
	case amd64SP.MatchString(amd64Memory.ReplaceAllString(operands, "")) && !copiesSP:
		return effect{}, errDynamicFrame
	case amd64RedZone.MatchString(operands) && mnemonic != "lea":
		return effect{}, errBelowStack
	case mnemonic == "push":
		return effect{grow: 8}, nil
	case mnemonic == "pop":
		return effect{grow: -8}, nil
	case mnemonic == "ret" && operands == "":
		return effect{flow: flowReturn}, nil
	case mnemonic == "ud2", mnemonic == "int3":
		return effect{flow: flowTrap}, nil
	case mnemonic == "call":
		return transfer(flowCall, operands, 8)
	case mnemonic == "jmp":
		return transfer(flowJump, operands, 0)
	case strings.HasPrefix(mnemonic, "j"):
		return transfer(flowBranch, operands, 0)
	case mnemonic == "int", strings.HasPrefix(mnemonic, "sys"):
		return effect{}, errSystemCall
	case amd64Unknown.MatchString(mnemonic):
		return effect{}, errors.New("unknown effect on the stack")
	}
	return effect{}, nil
}

// stubAMD64 calls f by the System V convention. From the top, its frame holds up to 8 bytes lost to
// alignment, the seventh and eighth arguments, the return address, and the callee's stack.
func stubAMD64(f function, stackBound int) string {
	frame := 8 + 16 + 8 + roundUp(stackBound, 8)
	s := newStub(f, frame, stackBound)
	registers := []string{"DI", "SI", "DX", "CX", "R8", "R9", "R10", "R11"}
	for i, p := range f.params {
		load := map[int]string{1: "MOVBLZX", 2: "MOVWLZX", 4: "MOVL", 8: "MOVQ"}[p.size]
		if p.signed {
			load = strings.Replace(load, "ZX", "SX", 1)
		}
		s.emit("%s %s, %s", load, s.params[i], registers[i])
	}
	s.emit("MOVQ SP, BX")
	s.emit("LEAQ %d(BX), AX", frame-16)
	s.emit("ANDQ $-16, AX")
	for i := 6; i < len(f.params); i++ {
		s.emit("MOVQ %s, %d(AX)", registers[i], 8*(i-6))
	}
	s.emit("MOVQ AX, SP")
	s.emit("CALL %s(SB)", directSymbol(f.cName))
	s.emit("MOVQ BX, SP")
	if f.result != nil {
		s.emit("MOV%s AX, %s", map[int]string{1: "B", 2: "W", 4: "L", 8: "Q"}[f.result.size], s.result)
	}
	s.emit("RET")
	return s.text
}
