//go:build go1.25

package pawl

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"strings"
	"testing"
	"time"

	"example.com/pawl/internal/abi"
)

func TestConstantsHaveTheNumbersOfTheABI(t *testing.T) {
	equal(t, [...]Algorithm{AlgorithmTokenBucket, AlgorithmFixedWindow, AlgorithmSlidingWindow, AlgorithmPermits, AlgorithmSlidingCounter},
		[...]Algorithm{abi.TokenBucket, abi.FixedWindow, abi.SlidingWindow, abi.PermitsConst, abi.SlidingCounter})
	equal(t, [...]time.Duration{Day, Week, Month}, [...]time.Duration{abi.Day, abi.Week, abi.Month})
	for err, status := range map[Error]abi.Status{
		ErrLimited: abi.Limited, ErrNever: abi.Never, ErrUninitialized: abi.ErrUninitialized, ErrAlgorithm: abi.ErrAlgorithm,
		ErrPeriod: abi.ErrPeriod, ErrRate: abi.ErrRate, ErrBurst: abi.ErrBurst, ErrLimit: abi.ErrLimit, ErrRange: abi.ErrRange,
		ErrNotHeld: abi.ErrNotHeld, ErrUnsupported: abi.ErrUnsupported, ErrFull: abi.ErrFull, ErrNoKey: abi.ErrNoKey,
		ErrKeyTooLong: abi.ErrKeyTooLong, ErrTooSmall: abi.ErrTooSmall, ErrTooLarge: abi.ErrTooLarge, ErrBusy: abi.ErrBusy,
		ErrTooManyClaims: abi.ErrTooManyClaims, ErrVersion: abi.ErrVersion, ErrMismatch: abi.ErrMismatch,
		ErrDamaged: abi.ErrDamaged, ErrText: abi.ErrText, ErrAlignment: abi.ErrAlignment,
	} {
		equal(t, abi.Status(err), status)
	}
}

func TestErrorsOfTheCoreHaveThisPackagesType(t *testing.T) {
	_, bare := newLimiter(t, TokenBucket(1, time.Second)).TryAcquire(2)
	equal(t, fmt.Sprintf("%T", bare), "pawl.Error")
	_, wrapped := NewLimiter(SlidingWindow(MaxLog+1, time.Second))
	equal(t, fmt.Sprintf("%T", errors.Unwrap(wrapped)), "pawl.Error")
}

// go doc shows neither the fields nor the methods of an alias.
func TestNoPublicTypeIsAnAliasOfAnotherPackages(t *testing.T) {
	is(t, fs.WalkDir(os.DirFS("."), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") || strings.Contains(name, "internal/") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.TypeSpec); ok && spec.Name.IsExported() && spec.Assign.IsValid() {
				if _, imported := spec.Type.(*ast.SelectorExpr); imported {
					t.Errorf("%s: %s is an alias", name, spec.Name)
				}
			}
		}
		return nil
	}), nil)
}
