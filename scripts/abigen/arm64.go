package main

import (
	"errors"
	"regexp"
	"strings"
)

var (
	// Go's signal handler takes the running goroutine from x28, and x18 belongs to the platform.
	arm64Reserved  = regexp.MustCompile(`\b[xw](18|28)\b`)
	arm64Adjust    = regexp.MustCompile(`^sp, sp, #(0x[0-9a-f]+)(, lsl #12)?$`)
	arm64WriteBack = regexp.MustCompile(`\[sp, #(-?\d+)\]!$|\[sp\], #(-?\d+)$`)
	arm64WritesSP  = regexp.MustCompile(`^w?sp\b|\[sp\],|\[sp\b.*!`)
	arm64Branch    = regexp.MustCompile(`^(bc?\.\w+|[ct]bn?z)$`)
	arm64Indirect  = regexp.MustCompile(`^(bl?r(a[ab]z?)?|e?ret\w*)$`)

	errReservedRegister = errors.New("use of x18 or x28")
)

func decodeARM64(mnemonic, operands string) (effect, error) {
	adjust := arm64Adjust.FindStringSubmatch(operands)
	writeBack := arm64WriteBack.FindStringSubmatch(operands)
	switch {
	case arm64Reserved.MatchString(operands):
		return effect{}, errReservedRegister
	case adjust != nil && (mnemonic == "sub" || mnemonic == "add"):
		grow := immediate(adjust[1])
		if adjust[2] != "" {
			grow <<= 12
		}
		if mnemonic == "add" {
			grow = -grow
		}
		return effect{grow: grow}, nil
	case writeBack != nil:
		return effect{grow: -immediate(writeBack[1] + writeBack[2])}, nil
	case arm64WritesSP.MatchString(operands):
		return effect{}, errDynamicFrame
	case strings.Contains(operands, "[sp, #-"):
		return effect{}, errBelowStack
	case mnemonic == "ret" && operands == "":
		return effect{flow: flowReturn}, nil
	case mnemonic == "brk", mnemonic == "udf":
		return effect{flow: flowTrap}, nil
	case mnemonic == "bl":
		return transfer(flowCall, operands, 0)
	case mnemonic == "b":
		return transfer(flowJump, operands, 0)
	case arm64Branch.MatchString(mnemonic):
		return transfer(flowBranch, operands, 0)
	case arm64Indirect.MatchString(mnemonic):
		return effect{}, errIndirect
	case mnemonic == "svc":
		return effect{}, errSystemCall
	case strings.HasPrefix(mnemonic, "."):
		return effect{}, errors.New("unknown instruction")
	}
	return effect{}, nil
}

// stubARM64 calls f by the AAPCS64 convention. Go keeps the return address at the bottom of the
// frame, so the callee's stack ends 16 bytes above it.
func stubARM64(f function, stackBound int) string {
	frame := 16 + roundUp(stackBound, 16)
	s := newStub(f, frame, stackBound)
	moves := map[int]string{1: "MOVB", 2: "MOVH", 4: "MOVW", 8: "MOVD"}
	for i, p := range f.params {
		load := moves[p.size]
		if !p.signed && p.size < 8 {
			load += "U"
		}
		s.emit("%s %s, R%d", load, s.params[i], i)
	}
	s.emit("MOVD RSP, R19")
	s.emit("ADD $%d, R19, R9", frame)
	s.emit("MOVD R9, RSP")
	s.emit("CALL %s(SB)", directSymbol(f.cName))
	s.emit("MOVD R19, RSP")
	if f.result != nil {
		s.emit("%s R0, %s", moves[f.result.size], s.result)
	}
	s.emit("RET")
	return s.text
}
