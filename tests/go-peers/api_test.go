// Package peers compares pawl's drop-ins with the packages that they replace. It is a module of its
// own so that the bindings depend on nothing.
package peers

import (
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// exportData opens what the compiler recorded of a package.
func exportData(path string) (io.ReadCloser, error) {
	file, err := exec.Command("go", "list", "-export", "-f", "{{.Export}}", path).Output()
	if err != nil {
		return nil, err
	}
	return os.Open(strings.TrimSpace(string(file)))
}

// exportedAPI describes each exported constant, function, type, field and method.
func exportedAPI(t *testing.T, path string) map[string]bool {
	pkg, err := importer.ForCompiler(token.NewFileSet(), "gc", exportData).Import(path)
	if err != nil {
		t.Fatal(err)
	}
	api, local := map[string]bool{}, types.RelativeTo(pkg)
	add := func(prefix string, o types.Object) {
		if o.Exported() {
			api[prefix+types.ObjectString(o, local)] = true
		}
	}
	for _, name := range pkg.Scope().Names() {
		if !token.IsExported(name) {
			continue
		}
		switch o := pkg.Scope().Lookup(name).(type) {
		case *types.Const:
			add(o.Val().ExactString()+" ", o)
		case *types.TypeName:
			if fields, ok := o.Type().Underlying().(*types.Struct); ok {
				api["struct "+name] = true
				for field := range fields.Fields() {
					add(name+" ", field)
				}
			} else {
				add("", o)
			}
			for method := range types.NewMethodSet(types.NewPointer(o.Type())).Methods() {
				add("", method.Obj())
			}
		default:
			add("", o)
		}
	}
	return api
}

func TestRateCoversTheOriginalsAPI(t *testing.T) {
	ours, theirs := exportedAPI(t, "example.com/pawl/rate"), exportedAPI(t, "golang.org/x/time/rate")
	if len(theirs) < 30 {
		t.Fatalf("found only %d declarations in the original", len(theirs))
	}
	for declaration := range theirs {
		if !ours[declaration] {
			t.Errorf("missing: %s", declaration)
		}
	}
}
