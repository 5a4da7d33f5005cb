// Pages checks the manual: every code block is part of a file that `make test` runs, and every relative link
// leads somewhere. Its argument is the root of the checkout.
package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// sources says where a block of each language may come from. List only what `make test` runs.
var sources = map[string][]string{
	"c":     {"tests/manual/user/main.c", "bindings/firmware/examples/*.c"},
	"cmake": {"tests/manual/user/CMakeLists.txt"},
	"go":    {"bindings/go/example*_test.go", "bindings/go/*/*example_test.go", "bindings/go/redislimit/examples/servers/main.go"},
	"rust":  {"tests/manual/user/main.rs", "bindings/firmware/examples/rust/src/main.rs", "tests/loom-user/src/lib.rs"},
	"sh":    {"tests/manual/run", "tests/go-install/run"},
	"toml":  {"tests/loom-user/Cargo.toml"},
}

var (
	fenced      = regexp.MustCompile("(?ms)^ *```([^\n]*)\n(.*?)^ *```$")
	unfenced    = regexp.MustCompile("\n\n(?:    |\t|~~~).*")
	inlineCode  = regexp.MustCompile("`[^`]*`")
	link        = regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
	indentation = regexp.MustCompile(`(?m)^[ \t]+`)
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func read(path string) string { return string(must(os.ReadFile(path))) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func prose(page string) string { return fenced.ReplaceAllString(read(page), "") }

// whatRuns returns the parts of a source that run: Go only compiles an example that states no output.
func whatRuns(path string) []string {
	if !strings.HasSuffix(path, "_test.go") {
		return []string{read(path)}
	}
	return slices.DeleteFunc(strings.Split(read(path), "\nfunc "), func(function string) bool {
		return !strings.HasPrefix(function, "Example") || !strings.Contains(function, "// Output:")
	})
}

func isRun(language, block string) bool {
	lines := func(code string) string { return "\n" + indentation.ReplaceAllString(code, "") }
	for _, pattern := range sources[language] {
		for _, path := range must(filepath.Glob(pattern)) {
			for _, code := range whatRuns(path) {
				if strings.Contains(lines(code), lines(block)) {
					return true
				}
			}
		}
	}
	return false
}

// callsOurTools reports whether each line starts a make target or a script of the checkout.
// Those cannot all be run from here, since `make test` is one.
func callsOurTools(block string) bool {
	for line := range strings.Lines(block) {
		words := append(strings.Fields(line), "", "")
		isTarget := words[0] == "make" && strings.Contains(read("Makefile"), "\n"+words[1]+":")
		if !isTarget && !(strings.Contains(words[0], "/") && exists(words[0])) {
			return false
		}
	}
	return true
}

// hasAnchor names headings as GitHub does.
func hasAnchor(page, anchor string) bool {
	return slices.ContainsFunc(heading.FindAllStringSubmatch(prose(page), -1), func(match []string) bool {
		return strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-") == anchor
	})
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 || os.Chdir(os.Args[1]) != nil {
		log.Fatal("usage: pages ROOT")
	}
	passed, failed := 0, 0
	for _, page := range append(must(filepath.Glob("docs/*.md")), "README.md") {
		check := func(ok bool, fault, text string) {
			if ok {
				passed++
				return
			}
			failed++
			log.Printf("%s: %s: %s", page, fault, text)
		}
		for _, match := range fenced.FindAllStringSubmatch(read(page), -1) {
			if language, block := match[1], match[2]; language != "text" {
				check(isRun(language, block) || language == "sh" && callsOurTools(block), "no test runs this block", "\n"+match[0])
			}
		}
		for _, block := range unfenced.FindAllString(prose(page), -1) {
			check(false, "put this block between ``` lines, with its language", block)
		}
		for _, match := range link.FindAllStringSubmatch(inlineCode.ReplaceAllString(prose(page), ""), -1) {
			target, anchor := page, match[2]
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			check(exists(target) && (anchor == "" || hasAnchor(target, anchor)), "broken link", match[0][1:])
		}
	}
	fmt.Printf("manual, blocks and links: %d passed, %d failed\n", passed, failed)
	if failed > 0 || passed == 0 {
		os.Exit(1)
	}
}
