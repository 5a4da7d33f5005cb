package main

import (
	"errors"
	"fmt"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"regexp"
	"strings"

	"golang.org/x/tools/go/ast/astutil"
)

// A translation is the library as Go. wasm2go gives it one linear memory, into which a call would have to copy its
// state and its keys. So each access is rewritten for the machine in portable_machine.go, which reaches them in place.
type translation struct {
	routines []*routine
	data     string // the declarations of its constants
}

// A routine is one of a translation's functions.
type routine struct {
	name, text string
	stack      // see frames.go
}

var (
	// The helpers that take the linear memory, for one value or for a range. portable_machine.go has its own.
	valueHelper = regexp.MustCompile(`^(load|store)\d+$`)
	wordHelpers = map[string]string{
		"atomic_load64": "atomic.LoadUint64", "atomic_store64": "atomic.StoreUint64", "atomic_cmpxchg64": "compareExchange",
	}
	rangeHelper = regexp.MustCompile(`^memory_(copy|zero)$`)
	// The helpers that are kept as they are.
	arithmeticHelper = regexp.MustCompile(`^i(32|64)`)
	// Except these, for which portable_machine.go has its own.
	carryHelper = regexp.MustCompile(`^i64_(add_wide|add128|sub128)$`)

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
		case arithmeticHelper.MatchString(f.Name.Name) && !carryHelper.MatchString(f.Name.Name):
			functions = append(functions, f)
		}
	}

	t := &translation{data: fmt.Sprintf("\nconst (\ndataStart = %s\ndataEnd = %s\ndataText = %s\n)\n", start[1], end[1], data[1])}
	for _, f := range functions {
		var printed strings.Builder
		if err := format.Node(&printed, positions, retarget(f, names)); err != nil {
			return nil, err
		}
		if left := leftMemory.FindString(printed.String()); left != "" {
			return nil, fmt.Errorf("%s uses %s in a way that the machine lacks", f.Name, left)
		}
		t.routines = append(t.routines, &routine{name: f.Name.Name, text: printed.String()})
	}
	return t, nil
}

// source is complete once every export has been entered.
func (t *translation) source() string {
	var b strings.Builder
	for _, r := range t.routines {
		signature, body, _ := strings.Cut(r.text, "\n")
		fmt.Fprintf(&b, "\n%s\n%s%s\n", signature, r.prologue(), body)
	}
	const about = "// It is the Rust core, compiled to WebAssembly and translated by wasm2go.\n\n"
	return goFile(about+packageClause(portableTags), b.String()) + t.data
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
				c.Replace(&ast.StarExpr{X: callOf("(*byte)", pointerTo(node.Index))})
			}
		case *ast.CallExpr:
			switch helper := fmt.Sprint(node.Fun); {
			case valueHelper.MatchString(helper):
				node.Args = node.Args[1:]
				node.Args[0] = pointerTo(node.Args[0])
			case wordHelpers[helper] != "":
				node.Fun, node.Args = ast.NewIdent(wordHelpers[helper]), node.Args[1:]
				node.Args[0] = callOf("word", pointerTo(node.Args[0]))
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
	return callOf("m.at", signed(address), offset)
}

// signed gives an address or a size as the int64 that the library computed.
func signed(e ast.Expr) ast.Expr {
	if call, ok := e.(*ast.CallExpr); ok && fmt.Sprint(call.Fun) == "ptr64" {
		return call.Args[0]
	}
	return callOf("int64", e)
}

func callOf(function string, args ...ast.Expr) ast.Expr {
	return &ast.CallExpr{Fun: ast.NewIdent(function), Args: args}
}
