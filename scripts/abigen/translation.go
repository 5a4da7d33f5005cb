package main

import (
	"errors"
	"fmt"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"os"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/astutil"
)

// A translation is the library as Go. wasm2go gives it one linear memory, into which a call would have to copy its
// state and its keys. So each access is rewritten for the machine in portable_machine.go, which reaches them in place.
type translation struct {
	source string
	bodies map[string]string // of each of the library's functions
}

var (
	// The helpers that take the linear memory, for one value or for a range. portable_machine.go has its own.
	valueHelper = regexp.MustCompile(`^(atomic_)?(load|store|cmpxchg)\d+$`)
	rangeHelper = regexp.MustCompile(`^memory_(copy|zero)$`)
	// The helpers that are kept as they are.
	arithmeticHelper = regexp.MustCompile(`^i(32|64)`)

	// These lines have no work left. Every atomic of Go's is sequentially consistent, so it needs no fence.
	idleLine   = regexp.MustCompile(`(?m)^\t+(mem :?= m\.memory|atomic_fence\(\))\n`)
	dataStart  = regexp.MustCompile(`memory_init\(m\.memory, data0, uint64\((\d+)\)`)
	dataEnd    = regexp.MustCompile(`m\.stackPointer = int64\((\w+)\)`)
	dataText   = regexp.MustCompile(`(?m)^const data0 = (".*")$`)
	leftMemory = regexp.MustCompile(`\bmem\b|\bm\.memory\b|\bptr64\(|\bdata\d+\b`)

	// wasm2go spells the punctuation of a Rust name as underscores, and adds a hash.
	libraryName = regexp.MustCompile(`^(Xpawl_|_|fn\d+$)`)
	nameHash    = regexp.MustCompile(`_[a-z0-9]{4,7}$`)
	nameBracket = regexp.MustCompile(`___+`)
	namePath    = regexp.MustCompile(`.*__|^_`)
)

func readTranslation(path string) (*translation, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	t, err := parseTranslation(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return t, nil
}

func parseTranslation(text string) (*translation, error) {
	text = strings.ReplaceAll(idleLine.ReplaceAllString(text, ""), "m.___stack_pointer", "m.stackPointer")
	start, end, data := dataStart.FindStringSubmatch(text), dataEnd.FindStringSubmatch(text), dataText.FindStringSubmatch(text)
	if start == nil || end == nil || data == nil || strings.Contains(text, "const data1 ") {
		return nil, errors.New("the module needs a stack pointer, and exactly one segment of data")
	}
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, "", text, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	var functions []*ast.FuncDecl
	names, uses := map[string]string{}, map[string]int{}
	for _, d := range file.Decls {
		switch f, _ := d.(*ast.FuncDecl); {
		case f == nil:
		case libraryName.MatchString(f.Name.Name):
			if f.Recv != nil { // One that touches no memory has none.
				f.Recv.List[0].Type = &ast.StarExpr{X: ast.NewIdent("machine")}
			}
			names[f.Name.Name], functions = shortName(f.Name.Name, uses), append(functions, f)
		case arithmeticHelper.MatchString(f.Name.Name):
			functions = append(functions, f)
		}
	}

	t := &translation{bodies: map[string]string{}}
	var b strings.Builder
	for _, f := range functions {
		var printed strings.Builder
		if err := format.Node(&printed, positions, retarget(f, names)); err != nil {
			return nil, err
		}
		if left := leftMemory.FindString(printed.String()); left != "" {
			return nil, fmt.Errorf("%s uses %s in a way that the machine lacks", f.Name, left)
		}
		t.bodies[f.Name.Name] = printed.String()
		b.WriteString("\n" + printed.String() + "\n")
	}
	t.source = goFile("// It is the Rust core, compiled to WebAssembly and translated by wasm2go.\n\n"+packageClause(portableTags), b.String()) +
		fmt.Sprintf("\nconst (\ndataStart = %s\ndataEnd = %s\ndataText = %s\n)\n", start[1], end[1], data[1])
	return t, nil
}

// shortName drops a function's modules and its hash, so that it reads well in a profile.
func shortName(name string, uses map[string]int) string {
	if export, ok := strings.CutPrefix(name, "Xpawl_"); ok {
		return "pawl_" + export
	}
	short := ""
	parts := nameBracket.Split(nameHash.ReplaceAllString(name, ""), -1)
	for _, part := range parts[:min(len(parts), 2)] {
		short += "_" + namePath.ReplaceAllString(part, "")
	}
	uses[short]++
	return fmt.Sprintf("%s_%d", short, uses[short])
}

// retarget renames f and its calls, and turns each of its addresses into a pointer.
func retarget(f *ast.FuncDecl, names map[string]string) ast.Node {
	return astutil.Apply(f, nil, func(c *astutil.Cursor) bool {
		switch node := c.Node().(type) {
		case *ast.Ident:
			if name, isFunction := names[node.Name]; isFunction {
				node.Name = name
			}
		case *ast.IndexExpr:
			if isMemory(node.X) {
				c.Replace(&ast.StarExpr{X: &ast.CallExpr{Fun: ast.NewIdent("(*byte)"), Args: []ast.Expr{pointerTo(node.Index)}}})
			}
		case *ast.CallExpr:
			switch helper := fmt.Sprint(node.Fun); {
			case valueHelper.MatchString(helper):
				node.Fun, node.Args = ast.NewIdent(localName(helper)), node.Args[1:]
				node.Args[0] = pointerTo(node.Args[0])
			case rangeHelper.MatchString(helper):
				node.Fun, node.Args = ast.NewIdent("m."+localName(helper)), node.Args[1:]
				for i, argument := range node.Args {
					node.Args[i] = signed(argument)
				}
			}
		}
		return true
	})
}

func isMemory(e ast.Expr) bool {
	if field, ok := e.(*ast.SelectorExpr); ok {
		return field.Sel.Name == "memory"
	}
	name, ok := e.(*ast.Ident)
	return ok && name.Name == "mem"
}

// pointerTo turns ptr64(v)+8 into m.at(v, 8). Accesses through one v can then share some of the work.
func pointerTo(address ast.Expr) ast.Expr {
	var offset ast.Expr = ast.NewIdent("0")
	if sum, ok := address.(*ast.BinaryExpr); ok && sum.Op == token.ADD {
		if _, isConstant := sum.Y.(*ast.BasicLit); isConstant {
			address, offset = sum.X, sum.Y
		}
	}
	return &ast.CallExpr{Fun: ast.NewIdent("m.at"), Args: []ast.Expr{signed(address), offset}}
}

// signed gives an address or a size as the int64 that the library computed.
func signed(e ast.Expr) ast.Expr {
	if call, ok := e.(*ast.CallExpr); ok && fmt.Sprint(call.Fun) == "ptr64" {
		return call.Args[0]
	}
	return &ast.CallExpr{Fun: ast.NewIdent("int64"), Args: []ast.Expr{e}}
}

var (
	frameStart = regexp.MustCompile(`(t\d+) := m\.stackPointer\n`)
	frameMove  = regexp.MustCompile(`m\.stackPointer = (v\d+)(?: \+ int64\(\d+\))?\n`)
	memberUse  = regexp.MustCompile(`\bm\.(\w+)`)
)

// stackBound is the most stack that a call to the function uses, which callers have led to.
func (t *translation) stackBound(name string, callers ...string) (int, error) {
	body, ok := t.bodies[name]
	if !ok {
		return 0, fmt.Errorf("%s is not a function of the library", name)
	} else if slices.Contains(callers, name) {
		return 0, fmt.Errorf("%s is recursive", name)
	}
	frame, err := frameOf(body)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", name, err)
	}
	deepest, seen := 0, map[string]bool{"at": true, "memoryCopy": true, "memoryZero": true, "stackPointer": true}
	for _, use := range memberUse.FindAllStringSubmatch(body, -1) {
		if callee := use[1]; !seen[callee] {
			bound, err := t.stackBound(callee, append(callers, name)...)
			if err != nil {
				return 0, err
			}
			deepest, seen[callee] = max(deepest, bound), true
		}
	}
	return frame + deepest, nil
}

// frameOf accepts one use of the stack pointer: a constant is taken from it once, and later given back.
func frameOf(body string) (size int, err error) {
	uses := strings.Count(body, "m.stackPointer")
	if uses == 0 {
		return 0, nil
	}
	moves := frameMove.FindAllStringSubmatch(body, -1)
	if start := frameStart.FindStringSubmatch(body); start != nil && uses == 1+len(moves) {
		taken := regexp.MustCompile(`(v\d+) = ` + start[1] + ` - int64\((\d+)\)\n`).FindStringSubmatch(body)
		if taken != nil && !slices.ContainsFunc(moves, func(move []string) bool { return move[1] != taken[1] }) {
			_, err = fmt.Sscan(taken[2], &size)
			return size, err
		}
	}
	return 0, errors.New("its frame has no fixed size")
}
