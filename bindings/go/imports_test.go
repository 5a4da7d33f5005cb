//go:build go1.25

package pawl

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

// mayImport lists the internal packages that a folder may import. Tests in this module are exempt.
// redislimit is another module, so it may import none: its users could have any version of this one.
var mayImport = map[string][]string{
	"internal/core":  {"abi", "timebase"},
	"internal/waitq": {"core", "timebase"},
	".":              {"core", "timebase", "waitq"},
	"rate":           {"core"},
	"remote":         {"core"},
	"httplimit":      {"timebase"},
}

func TestImportsPointOnlyDownward(t *testing.T) {
	found := 0
	is(t, fs.WalkDir(os.DirFS("."), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") && !strings.HasPrefix(name, "redislimit/") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			if imported, ok := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), "example.com/pawl/internal/"); ok {
				if found++; !slices.Contains(mayImport[path.Dir(name)], imported) {
					t.Errorf("%s imports internal/%s", name, imported)
				}
			}
		}
		return nil
	}), nil)
	equal(t, found > 0, true)
}

// An export that nothing calls would only make the objects larger.
func TestEveryLinkedExportIsCalled(t *testing.T) {
	var callers strings.Builder
	files, _ := fs.Glob(os.DirFS("."), "internal/core/*.go")
	for _, name := range append(files, "internal/abi/claims_nocgo.go", "vectors_test.go") {
		text, err := os.ReadFile(name)
		is(t, err, nil)
		callers.WriteString(strings.ToLower(strings.ReplaceAll(string(text), "return TryAcquireAll", "abi.TryAcquireAll")))
	}
	exports, err := os.ReadFile("internal/abi/exports.txt")
	is(t, err, nil)
	equal(t, strings.Contains(string(exports), "\npawl_"), true)
	for line := range strings.Lines(string(exports)) {
		name, isExport := strings.CutPrefix(strings.TrimSpace(line), "pawl_")
		if isExport && !strings.Contains(callers.String(), "abi."+strings.ReplaceAll(name, "_", "")+"(") {
			t.Errorf("nothing calls pawl_%s", name)
		}
	}
}
